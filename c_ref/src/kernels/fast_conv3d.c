#include "fast_conv3d.h"

#include "elementwise.h"
#include "host_floats.h"

bool asim_plan_fast_conv3d(int32_t kernel, const asim_convolution *conv, const void *bias, int64_t groups,
                           int64_t positions, asim_fast_conv3d *fast)
{
    const asim_conv3d_config *config = conv->config;
    int64_t channels = groups * conv->group_inputs;
    /* A step of floats is one tap of a channel block. Its lanes of zeros count, since they move the design's blocks. */
    int64_t products = rounded_up(channels, conv->adder.is_integer ? 1 : BLOCK_CHANNELS) * conv->kernel_volume;
    if (!asim_choose_method(kernel, &conv->adder, products, BLOCK_CHANNELS, &fast->method) ||
        !asim_takes_biases(&fast->method, bias, 0, config->out_channels))
        return false;
    asim_shorten_steps(&fast->method, channels);
    fast->outputs = groups * conv->group_outputs;
    fast->listed_slices = 0;
    return asim_repays_packing(&fast->method, fast->outputs, positions) &&
           asim_plan_patch(&fast->method, conv, channels, positions, &fast->patch);
}

static void reserve_workspace(const asim_convolution *conv, asim_fast_conv3d *fast)
{
    asim_arena *arena = &fast->arena;
    asim_reserve_patch(&fast->method, conv, arena, &fast->patch);
    asim_reserve_band(&fast->method, fast->outputs, fast->patch.slices * conv->kernel_volume, arena, &fast->band);
    fast->sum_pitch = fast->patch.most_lanes + LINE_WORDS;
    fast->biases = (uint32_t *)asim_reserve(arena, fast->band.capacity * 4);
    fast->sums = (uint32_t *)asim_reserve(arena, STRIP_ROWS * fast->sum_pitch * 4);
    fast->lane_flags = (uint8_t *)asim_reserve(arena, fast->patch.most_lanes);
    fast->narrowed = (uint8_t *)asim_reserve(arena, fast->patch.most_lanes * 4);
}

bool asim_allocate_fast_conv3d(const asim_convolution *conv, asim_fast_conv3d *fast)
{
    memset(&fast->arena, 0, sizeof fast->arena);
    reserve_workspace(conv, fast);
    if (!asim_allocate(&fast->arena)) return false;
    reserve_workspace(conv, fast);
    return true;
}

/* Adds the interleaved filters of one group to the stage. Against other groups' channels they stay +0. */
static void stage_group(const asim_fast_conv3d *fast, const asim_convolution *conv, int64_t group)
{
    int64_t planes = conv->config->kernel_size[0], plane_taps = conv->kernel_volume / planes;
    int64_t depth = fast->method.depth, pitch = fast->band.stage_pitch, slices = fast->listed_slices;
    int64_t channel = group * conv->group_inputs - conv->first_channel, slice = channel / depth, k = channel % depth;
    const uint8_t *weights = fast->band.interleaved;
    uint8_t *stage = fast->band.stage;
    for (int64_t left = conv->group_inputs; left > 0; left--) {
        for (int64_t plane = 0; plane < planes; plane++, weights += plane_taps * STRIP_ROWS) {
            uint8_t *steps = stage + k * pitch + (plane * slices + slice) * plane_taps * STRIP_ROWS;
            for (int64_t tap = 0; tap < plane_taps; tap++) /* a word holds all STRIP_ROWS rows */
                store_code(steps, tap, 8, load_code(steps, tap, 8) | load_code(weights, tap, 8));
        }
        if (++k == depth) {
            k = 0;
            slice++;
        }
    }
}

static void stage_strip(const asim_fast_conv3d *fast, const asim_convolution *conv, int64_t first, int64_t end)
{
    int64_t length = conv->group_inputs * conv->kernel_volume;
    asim_clear_stage(&fast->method, &fast->band);
    for (int64_t output = first, next; output < end; output = next) {
        int64_t group = output / conv->group_outputs;
        next = min_of((group + 1) * conv->group_outputs, end);
        asim_interleave_rows(&fast->method, &fast->band, conv->filter + output * length, length, length,
                             (int)(output - first), (int)(next - first));
        stage_group(fast, conv, group);
    }
}

static void pack_band(const asim_fast_conv3d *fast, const asim_convolution *conv, const asim_product *part)
{
    const asim_band *band = &fast->band;
    int64_t rows = part->end_column - part->first_column;
    for (int64_t strip = 0; strip < rows; strip += STRIP_ROWS) {
        int64_t first = part->first_column + strip;
        stage_strip(fast, conv, first, min_of(first + STRIP_ROWS, part->end_column));
        asim_pack_strip(&fast->method, band, strip);
    }
    for (int64_t row = 0; row < rows; row++)
        fast->biases[row] = asim_first_sum(&fast->method, part->bias, part->first_column + row, &band->flags[row]);
}

/* `sums` holds one for each of the box's positions. */
static void store_channel(const asim_fast_conv3d *fast, const asim_convolution *conv, const asim_box *box,
                          int64_t position, int64_t output, const void *sums)
{
    int bytes = output_bytes(conv);
    int64_t samples = box->size[BATCH], each = box->positions / samples;
    void *y = output_at(conv->y, output_index(conv, position, output), bytes);
    if (conv->fixpipe) {
        void *narrowed = samples == 1 ? y : fast->narrowed;
        const void *word = input_at(conv->words, output, 8);
        asim_fixpipe_run(fast->method.instructions, conv->fixpipe, box->positions, sums, word, 0, narrowed);
        if (samples == 1) return;
        sums = narrowed;
    }
    for (int64_t sample = 0; sample < samples; sample++)
        memcpy(output_at(y, sample * conv->config->out_channels * conv->output_volume, bytes),
               input_at(sums, sample * each, bytes), (size_t)(each * bytes));
}

/* Or the Fixpipe would wait for each line that it writes. */
static void fetch_channel(const asim_convolution *conv, const asim_box *box, int64_t position, int64_t output)
{
    int bytes = output_bytes(conv);
    prefetch(conv->y, output_index(conv, position, output) * bytes, box->positions / box->size[BATCH] * bytes);
}

FOR_EACH_KERNEL(fill_sums, (uint32_t bias, int64_t panels, uint32_t *sums),
                for (int64_t i = 0; i < panels * PANEL_LANES; i++) sums[i] = bias);

/* Leaves out the taps that see only planes of zeros, which add nothing to an integer. Returns the first step. */
static int64_t skip_empty_planes(const asim_convolution *conv, const asim_patch_axis *depth, const asim_box *box,
                                 asim_strip *strip)
{
    if (!conv->adder.is_integer || conv->config->offset_x != 0) return 0;
    int64_t origin = box->start[DEPTH] * depth->stride - depth->front, reach = (box->size[DEPTH] - 1) * depth->stride;
    int64_t end = min_of(ceil_divide(max_of(depth->inputs - origin, 0), depth->dilation), depth->taps);
    int64_t first = min_of(ceil_divide(max_of(-origin - reach, 0), depth->dilation), end);
    int64_t each = strip->steps / depth->taps;
    strip->steps = (end - first) * each;
    strip->offsets += first * each;
    return first * each;
}

/* The band's filters, at the positions of one box. */
static void run_part(const asim_fast_conv3d *fast, const asim_convolution *conv, const asim_box *box, asim_cube *cube,
                     const asim_product *part)
{
    const asim_method *method = &fast->method;
    const asim_patch *patch = &fast->patch;
    asim_strip strip = {&method->lane_layout, method->depth, 0, fast->band.steps, ceil_divide(box->lanes, PANEL_LANES),
                        fast->band.steps * method->depth, NULL, patch->words, patch->offsets, PANEL_LANES,
                        patch->word_pitch, fast->sums, fast->sum_pitch, &method->design};
    memset(fast->lane_flags, 0, (size_t)patch->most_lanes);
    if (asim_fill_patch(method, conv, patch, box)) {
        asim_gather_flags(&strip, fast->lane_flags);
        asim_drop_halo(patch, box, 1, fast->lane_flags);
        /* A NaN that stays in its group says nothing about the others. */
        for (int64_t i = 0; shields_groups(conv) && i < box->positions; i++)
            if (fast->lane_flags[i]) fast->lane_flags[i] = NEEDS_GENERAL_CODE;
    }

    int64_t rows = part->end_column - part->first_column;
    int64_t step = skip_empty_planes(conv, &patch->axes[DEPTH], box, &strip);
    for (int64_t first = 0; first < rows; first += STRIP_ROWS) {
        strip.row_count = (int)min_of(STRIP_ROWS, rows - first);
        strip.rows = rows_at(strip_at(&fast->band, first), method->words, step);
        uint32_t excess[STRIP_ROWS];
        asim_find_excess(method, strip.rows, strip.steps, excess);
        for (int i = 0; i < STRIP_ROWS; i++) /* kernels also read the sums of absent rows */
            fill_sums[method->instructions](i < strip.row_count ? fast->biases[first + i] - excess[i] : 0, strip.panels,
                                            fast->sums + i * fast->sum_pitch);
        fetch_channel(conv, box, part->first_row, part->first_column + first);
        method->kernel->multiply(&strip);
        for (int i = 0; i < strip.row_count; i++) {
            uint32_t *sums = fast->sums + i * fast->sum_pitch;
            if (i + 1 < strip.row_count) fetch_channel(conv, box, part->first_row, part->first_column + first + i + 1);
            asim_drop_halo(patch, box, 4, sums);
            if (method->is_float)
                asim_settle_row(method, fast->band.flags[first + i], fast->lane_flags, box->positions, sums);
            store_channel(fast, conv, box, part->first_row, part->first_column + first + i, sums);
        }
    }
    /* The general code has positions for its rows. */
    if (method->is_float) asim_redo_flagged(asim_run_pack, cube, part, fast->lane_flags, fast->band.flags);
}

void asim_run_fast_conv3d(asim_fast_conv3d *fast, const asim_convolution *conv, asim_cube *cube,
                          const asim_product *product)
{
    int64_t slices = ceil_divide(conv->end_channel - conv->first_channel, fast->method.depth);
    if (slices != fast->listed_slices) { /* the last pack may be short */
        asim_list_steps(&fast->method, &fast->patch, slices);
        fast->listed_slices = slices;
        fast->band.steps = slices * conv->kernel_volume;
    }

    host_float_state callers = borrow_host_floats();
    asim_product part = *product;
    for (; part.first_column < product->end_column; part.first_column = part.end_column) {
        part.end_column = min_of(part.first_column + fast->band.capacity, product->end_column);
        pack_band(fast, conv, &part);
        for (part.first_row = product->first_row; part.first_row < product->end_row; part.first_row = part.end_row) {
            asim_box box = asim_box_at(&fast->patch, part.first_row, product->end_row - part.first_row);
            part.end_row = part.first_row + box.positions;
            run_part(fast, conv, &box, cube, &part);
        }
    }
    return_host_floats(callers);
}
