/* What the C side of ascend_sim_pkg.sv shares. It needs no svdpi.h, since only scalars, strings, handles and packed
 * structs cross, and IEEE 1800 fixes their C types. */
#ifndef ASIM_DPI_SHIM_H
#define ASIM_DPI_SHIM_H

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

#define UNPACK(type, name, words) \
    type name;                    \
    reverse_fields(&name, words, sizeof name)

/* Zeros are what a variable holds that was never assigned. They would pass for a chip that merges no groups. */
static inline asim_chip chip_from(const uint32_t *words)
{
    UNPACK(asim_chip, chip, words);
    uint32_t any_bit = 0;
    for (size_t i = 0; i < sizeof chip / 4; i++) any_bit |= words[i];
    if (!any_bit) chip.unified_buffer_bytes = -1; /* which every function refuses */
    return chip;
}

/* One call on arrays. The package sends the inputs, runs an operator, then fetches the outputs or the problem.
 * After a problem, the functions below return NULL and the first problem is kept. */
typedef struct asim_dpi_call asim_dpi_call;

bool asim_dpi_is_sound(const asim_dpi_call *call);

/* The length of the input that asim_dpi_input will take next. */
int64_t asim_dpi_next_count(const asim_dpi_call *call);

/* The next input as a buffer of `dtype`. Any length but `count` is a problem, and so is a negative `count`. */
const void *asim_dpi_input(asim_dpi_call *call, const char *name, int32_t dtype, int64_t count);

/* Likewise, but an empty array gives NULL. */
const void *asim_dpi_optional_input(asim_dpi_call *call, const char *name, int32_t dtype, int64_t count);

/* A buffer for the next output. An empty one is a problem: a bench would compare nothing and pass. */
void *asim_dpi_output(asim_dpi_call *call, int32_t dtype, int64_t count);

void asim_dpi_record(asim_dpi_call *call, asim_status status);
void asim_dpi_record_at(asim_dpi_call *call, asim_status status, int64_t undefined_at);

#endif
