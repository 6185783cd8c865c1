/* The loops of the element-wise kernels. Each is written once, over whole groups of elements so that it has no scalar
 * tail, and is compiled for every instruction set. */
#ifndef ASIM_KERNELS_GROUPS_H
#define ASIM_KERNELS_GROUPS_H

#include "../arguments.h"
#include "choice.h"

enum {
    LINE_BYTES = 64,  /* of the cache */
    GROUP = 64,       /* elements: their bytes fill the widest vector */
    CHUNK = 8 * GROUP /* what one loop hands to the next, through a buffer that stays in the cache */
};

/* A loop vectorizes only if all that it calls is inlined. It is never inlined itself, so that no optimizer sees a
 * float operation together with the next, or moves it past a change of the control register. */
#if defined(__GNUC__) && defined(__OPTIMIZE__)
#define INLINED static inline __attribute__((always_inline))
#define OUTLINED static __attribute__((noinline))
#define RESTRICT __restrict
#define LINE_ALIGNED __attribute__((aligned(64)))
#else
#define INLINED static inline
#define OUTLINED static
#define RESTRICT
#define LINE_ALIGNED
#endif

/* `name` is an array of loops, indexed by kernel. FOR_EACH_KERNEL also defines them, each as `statement`. */
#ifdef ASIM_X86_KERNELS
#define KERNEL_TABLE(name, parameters, portable, avx2, avx512)       \
    static void(*const name[]) parameters = {portable, avx2, avx512}
#define X86_ONLY(...) __VA_ARGS__
#else
#define KERNEL_TABLE(name, parameters, portable, avx2, avx512) static void(*const name[]) parameters = {portable}
#define X86_ONLY(...)
#endif

#define FOR_EACH_KERNEL(name, parameters, statement)                              \
    OUTLINED void name##_portable parameters { statement; }                       \
    X86_ONLY(OUTLINED TARGET_AVX2 void name##_avx2 parameters { statement; })     \
    X86_ONLY(OUTLINED TARGET_AVX512 void name##_avx512 parameters { statement; }) \
    KERNEL_TABLE(name, parameters, name##_portable, name##_avx2, name##_avx512)

/* `count` is a multiple of GROUP already. The mask tells the compiler so. */
#define FOR_EACH_LANE(i, count) for (int64_t i = 0; i < ((count) & -(int64_t)GROUP); i++)

INLINED int64_t padded_count(int64_t count) { return (count + GROUP - 1) & -(int64_t)GROUP; }

/* Whole groups, at most a chunk of them; or else the last few elements, which the caller pads. */
INLINED int64_t next_chunk(int64_t left) { return left < GROUP ? left : min_of(left & -(int64_t)GROUP, CHUNK); }

INLINED const void *input_at(const void *buffer, int64_t index, int bytes)
{
    return (const uint8_t *)buffer + index * bytes;
}

INLINED void *output_at(void *buffer, int64_t index, int bytes) { return (uint8_t *)buffer + index * bytes; }

/* The CPU's own prefetcher stops at the end of a page. Fetching a page ahead gains a third on Ice Lake. */
enum { PAGE_BYTES = 4096 };

/* The address may be past the buffer's end, where a prefetch does no harm but a pointer may not point. */
INLINED void fetch_ahead(const void *buffer, int64_t bytes)
{
    (void)buffer, (void)bytes;
    X86_ONLY(__builtin_prefetch((const void *)((uintptr_t)buffer + (uintptr_t)bytes));)
}

/* `count` elements that can be read as `padded`: themselves, or a copy in `spare` that ends in zeros. */
INLINED const void *zero_padded(const void *elements, int64_t count, int64_t padded, int bytes, void *spare)
{
    if (count == padded) return elements;
    memset(output_at(spare, count, bytes), 0, (size_t)((padded - count) * bytes));
    return memcpy(spare, elements, (size_t)(count * bytes));
}

#endif
