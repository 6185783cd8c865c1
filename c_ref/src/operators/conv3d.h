/* A convolution whose arguments have been checked, for the general code and the fast kernels alike. */
#ifndef ASIM_CONV3D_H
#define ASIM_CONV3D_H

#include "../units/cube.h"
#include "../units/fixpipe_unit.h"

enum { BLOCK_CHANNELS = 32 };

typedef struct {
    const asim_chip *chip;
    const asim_conv3d_config *config;
    asim_adder adder;
    const uint8_t *x, *filter;
    const asim_fixpipe_plan *fixpipe; /* NULL to store the accumulator itself */
    const void *words;
    void *y;
    int64_t output_size[3], input_volume, kernel_volume, output_volume;
    int64_t group_inputs, group_outputs;
    /* The pack of merged groups being run: the channel of x in its first lane, and its number of channel blocks. */
    int64_t pack_start, pack_blocks;
    /* The channels of x that reach the Cube. All other lanes are +0. */
    int64_t first_channel, end_channel;
} asim_convolution;

/* Whether a pack holds several groups, and keeps them from each other's infinities and NaN. */
static inline bool shields_groups(const asim_convolution *conv)
{
    return conv->chip->readings.merged_group_nan == ASIM_MERGED_GROUP_NAN_CONTAINED &&
           conv->end_channel - conv->first_channel > conv->group_inputs;
}

/* What the planes before and after x hold in this channel. All other padding is offset_x. */
static inline uint8_t plane_padding(const asim_convolution *conv, int64_t channel)
{
    bool unmasked = conv->chip->readings.negative_offset_padding == ASIM_NEGATIVE_OFFSET_PADDING_ODD_LANES_MINUS_ONE;
    int32_t offset_x = conv->config->offset_x;
    return (uint8_t)(unmasked && offset_x < 0 && (channel - conv->pack_start) % 2 == 1 ? -1 : offset_x);
}

/* The general code, for part of the product of the pack that is being run. */
void asim_run_pack(asim_cube *cube, const asim_product *product);

static inline int output_bytes(const asim_convolution *conv)
{
    return conv->fixpipe ? bytes_of(conv->fixpipe->encoding.format) : 4;
}

static inline int64_t output_index(const asim_convolution *conv, int64_t position, int64_t output)
{
    int64_t sample = position / conv->output_volume, voxel = position % conv->output_volume;
    return (sample * conv->config->out_channels + output) * conv->output_volume + voxel;
}

#endif
