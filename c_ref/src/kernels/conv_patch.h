/* The part of x that a box of output positions reads, packed so that each step of k is one offset into it.
 *
 * Along an axis, taps whose inputs lie a whole number of strides apart share a phase: a copy of every stride-th input,
 * in which they differ by a shift. Lanes then run over the box and its halo, and the sums of the halo are dropped. */
#ifndef ASIM_KERNELS_CONV_PATCH_H
#define ASIM_KERNELS_CONV_PATCH_H

#include "../operators/conv3d.h"
#include "fast_cube.h"

enum { BATCH, DEPTH, HEIGHT, WIDTH, AXES };

typedef struct {
    int64_t inputs, outputs, taps, stride, dilation, front, input_pitch;
    int64_t longest; /* side of a box */
    int64_t phases, shift, halo, lane_pitch, phase_pitch;
} asim_patch_axis;

/* Consecutive positions. */
typedef struct {
    int64_t start[AXES], size[AXES];
    int64_t positions, lanes;
} asim_box;

typedef struct {
    asim_patch_axis axes[AXES];
    int64_t most_lanes;         /* of any box, in whole panels */
    int64_t slices;             /* of channels, each a step deep */
    int64_t panels, word_pitch; /* of one slice */
    uint8_t *stage;
    uint32_t *words;
    int32_t *offsets;
} asim_patch;

/* For up to this many channels and positions. False if even one position would take too much memory. */
bool asim_plan_patch(const asim_method *method, const asim_convolution *conv, int64_t channels, int64_t positions,
                     asim_patch *patch);
void asim_reserve_patch(const asim_method *method, const asim_convolution *conv, asim_arena *arena, asim_patch *patch);

/* Writes each step's offset, in the order of k, for this many slices. */
void asim_list_steps(const asim_method *method, const asim_patch *patch, int64_t slices);

/* The largest box that starts at this position and holds no more than `most`. */
asim_box asim_box_at(const asim_patch *patch, int64_t position, int64_t most);

/* Packs the channels that reach the Cube, and returns the flags of them all. */
uint32_t asim_fill_patch(const asim_method *method, const asim_convolution *conv, const asim_patch *patch,
                         const asim_box *box);

/* From an element for each lane to one for each position, in place. */
void asim_drop_halo(const asim_patch *patch, const asim_box *box, int bytes, void *elements);

#endif
