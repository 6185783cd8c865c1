/* What every entry point does with its arguments: check them, and reach into unaligned buffers. */
#ifndef ASIM_ARGUMENTS_H
#define ASIM_ARGUMENTS_H

#include <stddef.h>
#include <string.h>

#include "units/convert.h"

#define RETURN_IF_FAILED(call)                  \
    do {                                        \
        asim_status failure = (call);           \
        if (failure != ASIM_OK) return failure; \
    } while (0)

static inline bool in_range(int64_t value, int64_t low, int64_t high) { return low <= value && value <= high; }
static inline bool is_flag(int32_t value) { return in_range(value, 0, 1); }
static inline int64_t ceil_divide(int64_t size, int64_t step) { return size / step + (size % step != 0); }
static inline int64_t rounded_up(int64_t size, int64_t step) { return ceil_divide(size, step) * step; }

/* The product of two sizes, or -1 if either is negative or the product could not be addressed. Calls can be nested. */
static inline int64_t size_product(int64_t a, int64_t b)
{
    return a < 0 || b < 0 || (b != 0 && a > PTRDIFF_MAX / b) ? -1 : a * b;
}

/* How many parts of `step` cover a size; -1 if either makes no sense. */
static inline int64_t parts(int64_t size, int64_t step) { return size < 0 || step < 1 ? -1 : ceil_divide(size, step); }

static inline int64_t volume(const int32_t size[3]) { return size_product(size_product(size[0], size[1]), size[2]); }

static inline asim_status check_buffer(const void *buffer, int64_t count, int bytes)
{
    if (size_product(count, bytes) < 0) return ASIM_BAD_SIZE;
    return buffer || count == 0 ? ASIM_OK : ASIM_NULL_POINTER;
}

/* An input that a config's flag announces. One that is passed without its flag would be left out in silence. */
static inline asim_status check_optional(int32_t is_given, const void *buffer, int64_t count, int bytes)
{
    if (is_given) return check_buffer(buffer, count, bytes);
    return buffer ? ASIM_BAD_MODE : ASIM_OK;
}

/* The end of a mask: the questions that were found for one of the outputs, if the caller wants them. */
static inline asim_status reported(uint64_t *questions, int output, uint64_t found)
{
    if (questions) questions[output] = found;
    return ASIM_OK;
}

static inline bool is_a2(const asim_profile *profile) { return profile->later.kernel_family == ASIM_KERNEL_FAMILY_A2; }

/* These types on the 950, and none on A2/A3. */
static inline uint64_t on_arch35(const asim_profile *profile, uint64_t dtypes) { return is_a2(profile) ? 0 : dtypes; }

asim_status asim_check_chip(const asim_chip *chip);
asim_status asim_check_profile(const asim_profile *profile);

/* The chip with every later field at zero, in `storage`. NULL stays NULL. */
static inline const asim_profile *profile_of(const asim_chip *chip, asim_profile *storage)
{
    if (!chip) return NULL;
    storage->chip = *chip;
    memset(&storage->later, 0, sizeof storage->later);
    return storage;
}

static inline uint64_t load_code(const void *buffer, int64_t index, int bytes)
{
    const uint8_t *at = (const uint8_t *)buffer + index * bytes;
    uint16_t two;
    uint32_t four;
    uint64_t eight;
    switch (bytes) {
    case 1: return *at;
    case 2: memcpy(&two, at, 2); return two;
    case 4: memcpy(&four, at, 4); return four;
    default: memcpy(&eight, at, 8); return eight;
    }
}

static inline asim_number load_number(const asim_format *format, const void *buffer, int64_t index)
{
    return asim_decode(format, load_code(buffer, index, bytes_of(format)));
}

/* 0 if the input is absent. */
static inline uint64_t optional_code(const void *buffer, int64_t index, int bytes)
{
    return buffer ? load_code(buffer, index, bytes) : 0;
}

static inline void store_code(void *buffer, int64_t index, int bytes, uint64_t code)
{
    uint8_t *at = (uint8_t *)buffer + index * bytes;
    uint16_t two = (uint16_t)code;
    uint32_t four = (uint32_t)code;
    switch (bytes) {
    case 1: *at = (uint8_t)code; break;
    case 2: memcpy(at, &two, 2); break;
    case 4: memcpy(at, &four, 4); break;
    default: memcpy(at, &code, 8); break;
    }
}

#endif
