/* What the C side of ascend_sim_pkg.sv shares. It needs no svdpi.h, since only scalars, strings, handles and packed
 * structs cross, and IEEE 1800 fixes their C types. */
#ifndef ASIM_DPI_SHIM_H
#define ASIM_DPI_SHIM_H

#include "../src/operators/layer_sizes.h"
#include "../src/units/group.h"

#ifdef __cplusplus
#define DPI_LINKAGE extern "C"
#else
#define DPI_LINKAGE
#endif

#ifdef __GNUC__
#define DPI_EXPORT DPI_LINKAGE __attribute__((visibility("default")))
#else
#define DPI_EXPORT DPI_LINKAGE
#endif

/* A packed struct arrives as 32-bit words with its last field first. This converts in either direction. */
static inline void reverse_fields(void *to, const void *from, size_t bytes)
{
    for (size_t at = 0; at < bytes; at += 4) memcpy((char *)to + at, (const char *)from + bytes - 4 - at, 4);
}

/* Zeros are what a variable holds that was never assigned. They would pass for a chip that merges no groups. */
static inline void spoil_if_unassigned(asim_chip *chip)
{
    asim_chip zeros;
    memset(&zeros, 0, sizeof zeros);
    if (!memcmp(chip, &zeros, sizeof zeros)) chip->unified_buffer_bytes = -1; /* which every function refuses */
}

/* ---- For the header's notes. Like size_product, each function gives -1 for sizes that make no sense. ---- */

/* An accumulator and a scale word. Any 4-byte and any 8-byte type would do: only the width matters to a buffer. */
enum { SUM = ASIM_INT32, WORD = ASIM_INT64 };

#define ALL_AXES UINT64_MAX
#define ELEMENTS(shape) extent((int32_t)(sizeof shape / sizeof *shape), shape, ALL_AXES)

/* The product of the sizes whose bits are set in `axes`. */
static inline int64_t extent(int32_t rank, const int64_t *shape, uint64_t axes)
{
    return shape && rank <= MAX_RANK ? asim_spread_over(rank, shape, axes).parameters : -1;
}

static inline int64_t output_volume(const asim_conv3d_config *config)
{
    int64_t size[3];
    return asim_conv3d_output_size(config, size) == ASIM_OK ? ELEMENTS(size) : -1;
}

/* ---- Arrays ---- */

/* One call on arrays. The package sends the inputs, runs an operator, then fetches the outputs or the problem.
 * After a problem, the functions below return NULL and the first problem is kept. */
typedef struct asim_dpi_call asim_dpi_call;

bool asim_dpi_is_sound(const asim_dpi_call *call);

/* Arrays are numbered from 0: the inputs as they were sent, and then the outputs. */
int64_t asim_dpi_length(const asim_dpi_call *call, int which);

/* The next input as a buffer of `dtype`. Any length but `count` is a problem, and so is a negative `count`.
 * An optional input may also be empty, which gives NULL. */
const void *asim_dpi_input(asim_dpi_call *call, const char *name, bool is_optional, int32_t dtype, int64_t count);

/* A buffer for the next output. An empty one is a problem: a bench would compare nothing and pass. */
void *asim_dpi_output(asim_dpi_call *call, int32_t dtype, int64_t count);

void asim_dpi_record(asim_dpi_call *call, asim_status status);
void asim_dpi_record_at(asim_dpi_call *call, asim_status status, int64_t undefined_at);

#endif
