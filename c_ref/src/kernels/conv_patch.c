#include "conv_patch.h"

/* A box shrinks until its patch fits the second cache, but below SMALL_BOX only to bound the memory. */
enum { LARGE_BOX = 2048, SMALL_BOX = 256, CACHED_BYTES = 512 << 10, MOST_BYTES = 64 << 20 };

static int64_t common_divisor(int64_t a, int64_t b) { return b == 0 ? a : common_divisor(b, a % b); }

static void describe_axes(const asim_convolution *conv, asim_patch_axis axes[AXES])
{
    const asim_conv3d_config *config = conv->config;
    memset(axes, 0, AXES * sizeof *axes);
    axes[BATCH].inputs = axes[BATCH].outputs = config->batch;
    axes[BATCH].taps = axes[BATCH].stride = axes[BATCH].dilation = 1;
    axes[BATCH].input_pitch = config->in_channels * conv->input_volume;
    for (int at = WIDTH; at > BATCH; at--) {
        asim_patch_axis *axis = &axes[at];
        axis->inputs = config->input_size[at - DEPTH];
        axis->outputs = conv->output_size[at - DEPTH];
        axis->taps = config->kernel_size[at - DEPTH];
        axis->stride = config->strides[at - DEPTH];
        axis->dilation = config->dilations[at - DEPTH];
        axis->front = config->pads[2 * (at - DEPTH)];
        axis->input_pitch = at == WIDTH ? 1 : axis[1].input_pitch * axis[1].inputs;
    }
}

/* Where the halo would waste too many lanes, each tap gets a phase of its own. */
static void choose_phases(asim_patch_axis *axis)
{
    int64_t common = common_divisor(axis->stride, axis->dilation);
    axis->phases = min_of(axis->taps, axis->stride / common);
    axis->shift = axis->dilation / common;
    axis->halo = (axis->taps - 1) / axis->phases * axis->shift;
    if (2 * axis->halo <= axis->longest) return;
    axis->phases = axis->taps;
    axis->halo = 0;
}

/* How much of the padding after a whole line is also that before the next. */
static int64_t shared_padding(const asim_patch_axis *axis)
{
    if (axis->longest < axis->outputs || axis->stride > 1 || axis->phases > 1) return 0;
    return min_of(min_of(axis->front, axis->longest + axis->halo - axis->front - axis->inputs), axis->halo);
}

/* Returns the patch's size in bytes. */
static int64_t lay_out(const asim_method *method, int64_t positions, asim_patch *patch)
{
    int64_t pitch = 1, last_lane = 0;
    for (int at = WIDTH; at >= BATCH; at--) {
        asim_patch_axis *axis = &patch->axes[at];
        axis->longest = even_share(axis->outputs, max_of(positions, 1));
        positions /= axis->outputs;
        choose_phases(axis);
        axis->lane_pitch = pitch;
        last_lane += (axis->longest - 1) * pitch;
        pitch *= axis->longest + axis->halo;
        if (at == WIDTH) pitch -= shared_padding(axis);
        if (at == HEIGHT) pitch += shared_padding(&patch->axes[WIDTH]); /* a plane's padding may have another code */
    }
    for (int at = WIDTH; at >= BATCH; at--) {
        patch->axes[at].phase_pitch = pitch;
        pitch *= patch->axes[at].phases;
    }
    patch->most_lanes = rounded_up(last_lane + 1, PANEL_LANES);
    /* The last panel of a box reads on past its last lane. The extra line spreads words over the cache. */
    patch->panels = ceil_divide(pitch + PANEL_LANES - 1, PANEL_LANES);
    patch->word_pitch = patch->panels * PANEL_LANES + LINE_WORDS;
    return patch->slices * method->words * patch->word_pitch * 4;
}

bool asim_plan_patch(const asim_method *method, const asim_convolution *conv, int64_t channels, int64_t positions,
                     asim_patch *patch)
{
    describe_axes(conv, patch->axes);
    patch->slices = ceil_divide(channels, method->depth);
    for (positions = min_of(positions, LARGE_BOX); positions > 0; positions /= 2)
        if (lay_out(method, positions, patch) <= (positions > SMALL_BOX ? CACHED_BYTES : MOST_BYTES)) return true;
    return false;
}

void asim_reserve_patch(const asim_method *method, const asim_convolution *conv, asim_arena *arena, asim_patch *patch)
{
    patch->stage = (uint8_t *)asim_reserve(arena, method->depth * patch->word_pitch);
    patch->words = (uint32_t *)asim_reserve(arena, patch->slices * method->words * patch->word_pitch * 4);
    patch->offsets = (int32_t *)asim_reserve(arena, patch->slices * conv->kernel_volume * 4);
}

static int64_t offset_of(const asim_patch_axis *axis, int64_t tap)
{
    return tap % axis->phases * axis->phase_pitch + tap / axis->phases * axis->shift * axis->lane_pitch;
}

void asim_list_steps(const asim_method *method, const asim_patch *patch, int64_t slices)
{
    const asim_patch_axis *axes = patch->axes;
    int32_t *offset = patch->offsets;
    for (int64_t d = 0; d < axes[DEPTH].taps; d++)
        for (int64_t slice = 0; slice < slices; slice++)
            for (int64_t h = 0; h < axes[HEIGHT].taps; h++)
                for (int64_t w = 0; w < axes[WIDTH].taps; w++)
                    *offset++ = (int32_t)(slice * method->words * patch->word_pitch + offset_of(&axes[DEPTH], d) +
                                          offset_of(&axes[HEIGHT], h) + offset_of(&axes[WIDTH], w));
}

asim_box asim_box_at(const asim_patch *patch, int64_t position, int64_t most)
{
    asim_box box = {{0}, {0}, 1, 1};
    for (int at = WIDTH; at >= BATCH; at--) {
        const asim_patch_axis *axis = &patch->axes[at];
        box.start[at] = position % axis->outputs;
        position /= axis->outputs;
        box.size[at] = min_of(min_of(axis->longest, axis->outputs - box.start[at]), most);
        most = box.size[at] == axis->outputs ? most / axis->outputs : 1;
        box.positions *= box.size[at];
        box.lanes += (box.size[at] - 1) * axis->lane_pitch;
    }
    return box;
}

/* The inputs of one phase that are not padding. */
typedef struct {
    int64_t input, lane, size[AXES];
} region;

static bool find_region(const asim_patch *patch, const asim_box *box, int64_t phases, region *found)
{
    found->input = found->lane = 0;
    for (int at = WIDTH; at >= BATCH; at--) {
        const asim_patch_axis *axis = &patch->axes[at];
        int64_t phase = phases % axis->phases;
        int64_t origin = box->start[at] * axis->stride + phase * axis->dilation - axis->front;
        int64_t first = ceil_divide(max_of(-origin, 0), axis->stride);
        int64_t end = min_of(box->size[at] + axis->halo, ceil_divide(max_of(axis->inputs - origin, 0), axis->stride));
        if (first >= end) return false;
        found->size[at] = end - first;
        found->input += (origin + first * axis->stride) * axis->input_pitch;
        found->lane += phase * axis->phase_pitch + first * axis->lane_pitch;
        phases /= axis->phases;
    }
    return true;
}

/* Lines are short, so a call of memcpy would cost more than the copy. */
INLINED void copy_line(const uint8_t *RESTRICT from, int64_t count, size_t piece, uint8_t *RESTRICT to)
{
    int64_t last = count - (int64_t)piece;
    for (int64_t i = 0; i < last; i += (int64_t)piece) memcpy(to + i, from + i, piece);
    memcpy(to + last, from + last, piece);
}

/* The next slice's channel lies `ahead` of this one, too far for the CPU to foresee. */
static void copy_region(const asim_patch_axis *axes, region part, const uint8_t *RESTRICT channel, int64_t ahead,
                        uint8_t *RESTRICT stage)
{
    int64_t count = part.size[WIDTH], stride = axes[WIDTH].stride;
    int64_t from_pitch = axes[HEIGHT].stride * axes[HEIGHT].input_pitch, to_pitch = axes[HEIGHT].lane_pitch;
    for (int64_t n = 0; n < part.size[BATCH]; n++)
        for (int64_t d = 0; d < part.size[DEPTH]; d++) {
            int64_t plane = part.input + n * axes[BATCH].input_pitch + d * axes[DEPTH].stride * axes[DEPTH].input_pitch;
            int64_t lane = part.lane + n * axes[BATCH].lane_pitch + d * axes[DEPTH].lane_pitch;
            for (int64_t h = 0; h < part.size[HEIGHT]; h++) {
                const uint8_t *from = channel + plane + h * from_pitch;
                uint8_t *to = stage + lane + h * to_pitch;
                fetch_ahead(from, ahead);
                if (stride == 1 && count >= 32) copy_line(from, count, 32, to);
                else if (stride == 1 && count >= 16) copy_line(from, count, 16, to);
                else for (int64_t i = 0; i < count; i++) to[i] = from[i * stride];
            }
        }
}

/* Writes this code all over the planes that lie before and after x. */
static void pad_planes(const asim_patch *patch, const asim_box *box, int64_t phases, uint8_t code, uint8_t *stage)
{
    const asim_patch_axis *axes = patch->axes, *axis = &axes[DEPTH];
    for (int64_t at = 0; at < phases; at++, stage += axes[WIDTH].phase_pitch) {
        int64_t phase = at / (axes[WIDTH].phases * axes[HEIGHT].phases);
        int64_t origin = box->start[DEPTH] * axis->stride + phase * axis->dilation - axis->front;
        for (int64_t n = 0; n < box->size[BATCH]; n++)
            for (int64_t d = 0; d < box->size[DEPTH] + axis->halo; d++)
                if (!in_range(origin + d * axis->stride, 0, axis->inputs - 1))
                    memset(stage + n * axes[BATCH].lane_pitch + d * axis->lane_pitch, code, (size_t)axis->lane_pitch);
    }
}

uint32_t asim_fill_patch(const asim_method *method, const asim_convolution *conv, const asim_patch *patch,
                         const asim_box *box)
{
    int64_t pitch = patch->word_pitch, phases = 1;
    for (int at = 0; at < AXES; at++) phases *= patch->axes[at].phases;
    asim_packing packing = {&method->lane_layout, method->depth, patch->panels, patch->stage, pitch, patch->words,
                            PANEL_LANES, pitch};
    uint32_t flags = 0;
    for (int64_t first = conv->first_channel; first < conv->end_channel; first += method->depth) {
        int64_t channels = min_of(method->depth, conv->end_channel - first);
        memset(patch->stage, (uint8_t)conv->config->offset_x, (size_t)(channels * pitch));
        memset(patch->stage + channels * pitch, 0, (size_t)((method->depth - channels) * pitch));
        for (int64_t i = 0; i < channels; i++)
            if (plane_padding(conv, first + i) != (uint8_t)conv->config->offset_x)
                pad_planes(patch, box, phases, plane_padding(conv, first + i), patch->stage + i * pitch);
        for (int64_t phase = 0; phase < phases; phase++) {
            region part;
            if (!find_region(patch, box, phase, &part)) continue;
            for (int64_t i = 0; i < channels; i++)
                copy_region(patch->axes, part, conv->x + (first + i) * conv->input_volume,
                            method->depth * conv->input_volume, patch->stage + i * pitch);
        }
        flags |= method->kernel->pack_lanes(&packing);
        packing.words += method->words * pitch;
    }
    return flags;
}

void asim_drop_halo(const asim_patch *patch, const asim_box *box, int bytes, void *elements)
{
    const asim_patch_axis *axes = patch->axes;
    int64_t line = box->size[WIDTH] * bytes;
    uint8_t *kept = (uint8_t *)elements;
    if (box->lanes == box->positions) return;
    for (int64_t n = 0; n < box->size[BATCH]; n++)
        for (int64_t d = 0; d < box->size[DEPTH]; d++)
            for (int64_t h = 0; h < box->size[HEIGHT]; h++, kept += line) {
                int64_t lane = n * axes[BATCH].lane_pitch + d * axes[DEPTH].lane_pitch + h * axes[HEIGHT].lane_pitch;
                memmove(kept, input_at(elements, lane, bytes), (size_t)line);
            }
}
