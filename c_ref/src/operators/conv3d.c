/* QuantConv3D as the kernel runs it: a matrix product whose rows are output positions, whose columns are output
 * channels, and whose k runs over kd, channel block, kh, kw and the 32 channels of a block, outermost first. */
#include "conv3d.h"

#include <stdlib.h>

#include "../arguments.h"
#include "../units/cube.h"
#include "../kernels/choice.h"
#include "../kernels/fast_conv3d.h"

enum { BLOCK_OUTPUTS = 16, RESERVED_BUFFER_BYTES = 256 };

/* The lanes from some k to the end of its channel block: one tap of consecutive channels. */
typedef struct {
    int64_t tap[3], channel;
    int count;
} lane_run;

asim_status asim_conv3d_output_size(const asim_conv3d_config *config, int64_t size[3])
{
    if (!config || !size) return ASIM_NULL_POINTER;
    int64_t result[3];
    for (int axis = 0; axis < 3; axis++) {
        int64_t input = config->input_size[axis], kernel = config->kernel_size[axis];
        int64_t stride = config->strides[axis], dilation = config->dilations[axis];
        int64_t front = config->pads[2 * axis], back = config->pads[2 * axis + 1];
        if (input < 1 || kernel < 1 || stride < 1 || dilation < 1 || front < 0 || back < 0) return ASIM_BAD_SIZE;
        int64_t slack = input + front + back - (dilation * (kernel - 1) + 1);
        if (slack < 0) return ASIM_BAD_SIZE;
        result[axis] = slack / stride + 1;
    }
    memcpy(size, result, sizeof result);
    return ASIM_OK;
}

/* The fewest groups, a power of two, whose channels fill whole blocks. */
static int64_t groups_to_fill(int64_t channels, int64_t block)
{
    int64_t groups = 1;
    while (groups * channels % block != 0) groups *= 2;
    return groups;
}

static int64_t groups_per_pack(const asim_convolution *conv)
{
    int64_t groups = min_of(max_of(groups_to_fill(conv->group_inputs, BLOCK_CHANNELS),
                                   groups_to_fill(conv->group_outputs, BLOCK_OUTPUTS)),
                            conv->config->groups);
    int64_t plane = size_product(rounded_up(groups * conv->group_inputs, BLOCK_CHANNELS),
                                 rounded_up(groups * conv->group_outputs, BLOCK_OUTPUTS));
    int64_t bytes = size_product(2, size_product(plane, conv->kernel_volume));
    return in_range(bytes, 0, conv->chip->unified_buffer_bytes - RESERVED_BUFFER_BYTES) ? groups : 1;
}

static lane_run run_at(const asim_convolution *conv, int64_t k, int most)
{
    const int32_t *kernel = conv->config->kernel_size;
    int64_t block = k / BLOCK_CHANNELS;
    lane_run run;
    run.count = (int)min_of(BLOCK_CHANNELS - k % BLOCK_CHANNELS, most);
    run.tap[2] = block % kernel[2];
    block /= kernel[2];
    run.tap[1] = block % kernel[1];
    block /= kernel[1];
    run.channel = conv->pack_start + block % conv->pack_blocks * BLOCK_CHANNELS + k % BLOCK_CHANNELS;
    run.tap[0] = block / conv->pack_blocks;
    return run;
}

/* `corner` is where the window starts in x; `sample` is the batch index. Lanes that stay +0 are not written. */
static void fetch_input_run(const asim_convolution *conv, int64_t sample, const int64_t corner[3], const lane_run *run,
                            uint32_t *codes)
{
    const asim_conv3d_config *config = conv->config;
    int64_t voxel = 0;
    int axis = 0; /* ends on the first axis that is in padding, or on 3 */
    for (; axis < 3; axis++) {
        int64_t at = corner[axis] + run->tap[axis] * config->dilations[axis];
        if (!in_range(at, 0, config->input_size[axis] - 1)) break;
        voxel = voxel * config->input_size[axis] + at;
    }

    int64_t end = min_of(run->count, conv->end_channel - run->channel);
    for (int64_t i = max_of(0, conv->first_channel - run->channel); i < end; i++)
        codes[i] = axis == 3 ? conv->x[(sample * config->in_channels + run->channel + i) * conv->input_volume + voxel]
                   : axis == 0 ? plane_padding(conv, run->channel + i)
                               : (uint8_t)config->offset_x;
}

static void fetch_window(const void *context, int64_t position, int64_t first, int count, uint32_t *codes)
{
    const asim_convolution *conv = (const asim_convolution *)context;
    int64_t corner[3];
    for (int axis = 2; axis >= 0; axis--) {
        corner[axis] = position % conv->output_size[axis] * conv->config->strides[axis] - conv->config->pads[2 * axis];
        position /= conv->output_size[axis];
    }
    memset(codes, 0, (size_t)count * sizeof *codes);
    for (int done = 0; done < count;) {
        lane_run run = run_at(conv, first + done, count - done);
        fetch_input_run(conv, position, corner, &run, codes + done);
        done += run.count;
    }
}

/* The merged filter is block-diagonal: a lane of another group has the weight +0. */
static void fetch_weights(const void *context, int64_t output, int64_t first, int count, uint32_t *codes)
{
    const asim_convolution *conv = (const asim_convolution *)context;
    const int32_t *kernel = conv->config->kernel_size;
    int64_t group_start = output / conv->group_outputs * conv->group_inputs;
    memset(codes, 0, (size_t)count * sizeof *codes);
    for (int done = 0; done < count;) {
        lane_run run = run_at(conv, first + done, count - done);
        int64_t tap = (run.tap[0] * kernel[1] + run.tap[1]) * kernel[2] + run.tap[2];
        int64_t channel = run.channel - group_start, end = min_of(run.count, conv->group_inputs - channel);
        for (int64_t i = max_of(0, -channel); i < end; i++)
            codes[done + i] = conv->filter[(output * conv->group_inputs + channel + i) * conv->kernel_volume + tap];
        done += run.count;
    }
}

static void store_output(const void *context, int64_t position, int64_t output, uint32_t acc)
{
    const asim_convolution *conv = (const asim_convolution *)context;
    if (conv->fixpipe) acc = asim_fixpipe_code(conv->fixpipe, acc, load_code(conv->words, output, 8));
    store_code(conv->y, output_index(conv, position, output), output_bytes(conv), acc);
}

/* A group that is shielded from the others keeps its lanes in the pack, but runs alone. */
void asim_run_pack(asim_cube *cube, const asim_product *product)
{
    const asim_convolution *pack = (const asim_convolution *)product->context;
    asim_convolution conv = *pack;
    asim_product part = *product;
    part.context = &conv;
    for (; part.first_column < product->end_column; part.first_column = part.end_column) {
        if (shields_groups(pack)) {
            int64_t group = part.first_column / conv.group_outputs;
            conv.first_channel = group * conv.group_inputs;
            conv.end_channel = conv.first_channel + conv.group_inputs;
            part.end_column = min_of((group + 1) * conv.group_outputs, product->end_column);
        }
        asim_run_cube(cube, &part);
    }
}

/* `fast` may be NULL. */
static void run_packs(asim_convolution *conv, int64_t per_run, asim_cube *cube, asim_fast_conv3d *fast,
                      const void *bias, int64_t first, int64_t end)
{
    int64_t groups = conv->config->groups, per_pack = groups_per_pack(conv);
    for (int64_t group = 0; group < groups; group += per_run) {
        int64_t pack = group - group % per_pack, end_group = min_of(group + per_run, groups);
        conv->pack_start = pack * conv->group_inputs;
        conv->pack_blocks = ceil_divide(min_of(per_pack, groups - pack) * conv->group_inputs, BLOCK_CHANNELS);
        conv->first_channel = group * conv->group_inputs;
        conv->end_channel = end_group * conv->group_inputs;
        asim_product product = {conv, fetch_window, fetch_weights, store_output, bias, 0, first, end,
                                group * conv->group_outputs, end_group * conv->group_outputs,
                                conv->pack_blocks * BLOCK_CHANNELS * conv->kernel_volume};
        if (fast) asim_run_fast_conv3d(fast, conv, cube, &product);
        else asim_run_pack(cube, &product);
    }
}

static asim_status run_positions(int32_t kernel, asim_convolution *conv, const void *bias, int64_t first, int64_t count)
{
    /* The fast kernels take only integer sums that never clamp, so there each group can run alone. */
    int64_t per_pack = groups_per_pack(conv), fast_per_pack = conv->config->operand == ASIM_INT8 ? 1 : per_pack;
    asim_fast_conv3d fast;
    asim_status status = ASIM_OK;
    asim_cube *cube = asim_new_cube(&conv->adder);
    if (!cube) return ASIM_OUT_OF_MEMORY;
    if (!asim_plan_fast_conv3d(kernel, conv, bias, fast_per_pack, count, &fast)) {
        run_packs(conv, per_pack, cube, NULL, bias, first, first + count);
    } else if (asim_allocate_fast_conv3d(conv, &fast)) {
        run_packs(conv, fast_per_pack, cube, &fast, bias, first, first + count);
        free(fast.arena.memory);
    } else {
        status = ASIM_OUT_OF_MEMORY;
    }
    free(cube);
    return status;
}

static asim_status plan_convolution(const asim_profile *profile, const asim_conv3d_config *config,
                                    asim_convolution *conv)
{
    memset(conv, 0, sizeof *conv);
    RETURN_IF_FAILED(asim_check_profile(profile));
    RETURN_IF_FAILED(asim_conv3d_output_size(config, conv->output_size));
    if (!is_among(config->operand, DTYPE(INT8) | DTYPE(FLOAT8_E4M3FN) | DTYPE(HIFLOAT8))) return ASIM_BAD_DTYPE;
    if (config->operand == ASIM_INT8 ? !in_range(config->offset_x, INT8_MIN, INT8_MAX) : config->offset_x != 0)
        return ASIM_BAD_VALUE;
    if (config->batch < 1 || config->in_channels < 1 || config->out_channels < 1 || config->groups < 1 ||
        config->in_channels % config->groups != 0 || config->out_channels % config->groups != 0)
        return ASIM_BAD_SIZE;

    conv->chip = &profile->chip;
    conv->config = config;
    conv->adder = asim_adder_for(profile, config->operand, config->operand, 0);
    conv->group_inputs = config->in_channels / config->groups;
    conv->group_outputs = config->out_channels / config->groups;
    conv->input_volume = volume(config->input_size);
    conv->kernel_volume = volume(config->kernel_size);
    conv->output_volume = size_product(size_product(conv->output_size[0], conv->output_size[1]), conv->output_size[2]);
    /* Room for the deepest pack, and for the stretch that steps past its end. */
    int64_t depth = size_product(rounded_up(config->in_channels, BLOCK_CHANNELS) + MAX_LANES, conv->kernel_volume);
    return depth < 0 ? ASIM_BAD_SIZE : ASIM_OK;
}

static asim_status convolve(int32_t kernel, asim_convolution *conv, int64_t first, int64_t count, const void *x,
                            const void *filter, const void *bias, void *y)
{
    const asim_conv3d_config *config = conv->config;
    int64_t positions = size_product(config->batch, conv->output_volume);
    int64_t x_count = size_product(size_product(config->batch, config->in_channels), conv->input_volume);
    int64_t filter_count = size_product(size_product(config->out_channels, conv->group_inputs), conv->kernel_volume);
    RETURN_IF_FAILED(check_buffer(x, x_count, 1));
    RETURN_IF_FAILED(check_buffer(filter, filter_count, 1));
    RETURN_IF_FAILED(check_buffer(y, size_product(positions, config->out_channels), output_bytes(conv)));
    if (count == ASIM_ALL_POSITIONS) count = positions;
    if (!in_range(first, 0, positions) || !in_range(count, 0, positions - first)) return ASIM_BAD_SIZE;

    conv->x = (const uint8_t *)x;
    conv->filter = (const uint8_t *)filter;
    conv->y = y;
    return run_positions(kernel, conv, bias, first, count);
}

asim_status asim_conv3d_accumulate_with(int32_t kernel, const asim_profile *profile, const asim_conv3d_config *config,
                                        int64_t first, int64_t count, const void *x, const void *filter,
                                        const void *bias, void *acc)
{
    RETURN_IF_FAILED(check_kernel(kernel));
    asim_convolution conv;
    RETURN_IF_FAILED(plan_convolution(profile, config, &conv));
    return convolve(kernel, &conv, first, count, x, filter, bias, acc);
}

asim_status asim_conv3d_accumulate_on(int32_t kernel, const asim_chip *chip, const asim_conv3d_config *config,
                                      int64_t first, int64_t count, const void *x, const void *filter, const void *bias,
                                      void *acc)
{
    asim_profile profile;
    return asim_conv3d_accumulate_with(kernel, profile_of(chip, &profile), config, first, count, x, filter, bias, acc);
}

asim_status asim_conv3d_accumulate(const asim_chip *chip, const asim_conv3d_config *config, int64_t first,
                                   int64_t count, const void *x, const void *filter, const void *bias, void *acc)
{
    return asim_conv3d_accumulate_on(ASIM_KERNEL_PORTABLE, chip, config, first, count, x, filter, bias, acc);
}

asim_status asim_quant_conv3d_with(int32_t kernel, const asim_profile *profile, const asim_conv3d_config *config,
                                   int32_t target, int64_t first, int64_t count, const void *x, const void *filter,
                                   const void *words, const void *bias, void *y)
{
    RETURN_IF_FAILED(check_kernel(kernel));
    asim_convolution conv;
    RETURN_IF_FAILED(plan_convolution(profile, config, &conv));
    bool is_integer = config->operand == ASIM_INT8;
    if (is_integer ? target != ASIM_FLOAT16 : target != config->operand && !is_among(target, WIDE_FLOATS))
        return ASIM_BAD_DTYPE;
    RETURN_IF_FAILED(check_buffer(words, config->out_channels, 8));

    asim_fixpipe_config mode = {is_integer ? ASIM_INT32 : ASIM_FLOAT32, target, true,
                                asim_format_of(target)->nearest_mode, false,
                                conv.chip->readings.runtime_saturation == ASIM_RUNTIME_SATURATION_ON};
    asim_fixpipe_plan fixpipe;
    RETURN_IF_FAILED(asim_plan_fixpipe(conv.chip, &mode, &fixpipe));
    conv.fixpipe = &fixpipe;
    conv.words = words;
    return convolve(kernel, &conv, first, count, x, filter, bias, y);
}

asim_status asim_quant_conv3d_on(int32_t kernel, const asim_chip *chip, const asim_conv3d_config *config,
                                 int32_t target, int64_t first, int64_t count, const void *x, const void *filter,
                                 const void *words, const void *bias, void *y)
{
    asim_profile profile;
    return asim_quant_conv3d_with(kernel, profile_of(chip, &profile), config, target, first, count, x, filter, words,
                                  bias, y);
}

asim_status asim_quant_conv3d(const asim_chip *chip, const asim_conv3d_config *config, int32_t target, int64_t first,
                              int64_t count, const void *x, const void *filter, const void *words, const void *bias,
                              void *y)
{
    return asim_quant_conv3d_on(ASIM_KERNEL_PORTABLE, chip, config, target, first, count, x, filter, words, bias, y);
}
