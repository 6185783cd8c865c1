/* What the Cube's fast kernels do: pack operands into 32-bit words, and multiply a strip of rows by many lanes.
 *
 * Rows are those of Mmad's a, or filters. Lanes lie along the vectors: the columns of b, or output positions.
 * A step is `depth` consecutive values of k. Packing turns one step of a row or lane into `words` words. */
#ifndef ASIM_KERNELS_CUBE_STRIP_H
#define ASIM_KERNELS_CUBE_STRIP_H

#include "../units/vector_alu.h"
#include "lanes.h"

/* Where the compiler has the vectors of cube_vectors.h. That includes every host whose floats can be borrowed. */
#if defined(__GNUC__) && (defined(__x86_64__) || defined(__aarch64__))
#define ASIM_VECTOR_KERNELS 1
#endif

/* For loops where the compiler's own choice would spill registers. */
#if defined(__clang__) || (defined(__GNUC__) && __GNUC__ >= 8)
#define UNROLLED _Pragma("GCC unroll 32")
#define UNROLLED_TWICE _Pragma("GCC unroll 2")
#define ROLLED _Pragma("GCC unroll 1")
#else
#define UNROLLED
#define UNROLLED_TWICE
#define ROLLED
#endif

/* A panel is what is packed at once. A strip is packed as lanes too, with PANEL_STEPS of its steps side by side. */
enum { PANEL_LANES = 32, STRIP_ROWS = 8, PANEL_STEPS = PANEL_LANES / STRIP_ROWS };

/* Flags for a row or lane that holds an operand which the kernels leave out. Its sums are replaced afterwards. */
enum { HOLDS_NAN = 1, NEEDS_GENERAL_CODE = 2 };

/* How the packers read a code. */
typedef struct {
    int bytes;
    uint32_t sign_bit;
    /* The rest is for floats, and counts in codes without their sign. */
    int32_t fraction_bits, exponent_bias;
    int32_t least_kept, least_tame, greatest_tame, least_nan; /* below the first, a code is flushed */
    bool is_widened; /* if so, the fields above describe widened[code], but for `bytes` */
    uint16_t widened[256];
    bool is_scaled;  /* as in asim_adder; such a code is widened too */
    int32_t hf32; /* the round mode that makes such a code of a float32's, or 0 */
    bool ties_go_down;
    /* For any design: a value's gauge is these bits of its float32 code, and no less than this unless it is zero. */
    int32_t gauge_bits, least_gauge;
    bool in_pairs; /* see cube_floats.h */
    int pieces;
    const uint32_t *piece_masks; /* if there are several */
} asim_code_layout;

typedef struct {
    const asim_code_layout *layout;
    int depth;
    int64_t panels;
    const uint8_t *codes; /* `depth` lines of panels * PANEL_LANES codes */
    int64_t code_pitch;   /* in bytes */
    uint32_t *words;      /* word w of lane i of panel p goes to [p * panel_pitch + w * word_pitch + i] */
    int64_t panel_pitch, word_pitch;
} asim_packing;

/* A design as the kernel for any design takes it. */
typedef struct {
    /* The chain of ASIM_JOIN_FMA is that of the host's floats. Any other is ASIM_JOIN_EXACT_BLOCK with blocks of 1. */
    int32_t join, block, fraction_bits, result_bits;
    bool floors, rounds, cuts_c;
    int pieces;      /* of an operand */
    int int32_lines; /* how many values of k have cut products whose sum int32 holds; 0 if the terms need doubles */
    bool in_pairs;
    bool are_lone;  /* a block is one product, which is an exact float and fits the window */
    /* A double holds a block's exact sum if its products lie within this many binades, as some always do. */
    int32_t widest_spread;
    bool always_fits;
} asim_design_numbers;

typedef struct {
    const asim_code_layout *layout; /* of the lanes */
    int depth, row_count;           /* the rows past row_count hold zeros, and their sums may be overwritten */
    int64_t steps, panels;
    int64_t lines; /* the values of k in those steps, less the zeros that only fill up the last */
    const uint32_t *rows;
    const uint32_t *lanes; /* as asim_packing wrote them, with each step at its offset */
    const int32_t *offsets;
    int64_t panel_pitch, word_pitch;
    uint32_t *sums; /* STRIP_ROWS lines of accumulators, which are continued */
    int64_t sum_pitch;
    const asim_design_numbers *design;
} asim_strip;

/* Returns the flags of all the lanes together. */
typedef uint32_t asim_packer(const asim_packing *packing);

typedef struct {
    int depth;       /* 0 for floats, whose step is a block */
    int least_lanes; /* with fewer, the general code is faster than a whole panel */
    asim_packer *pack_rows, *pack_lanes;
    void (*multiply)(const asim_strip *strip);
    /* NULL, or it tells by how much the sums of a strip's rows will come out too high over these steps. */
    void (*find_excess)(const asim_code_layout *layout, const uint32_t *rows, int64_t steps, uint32_t *excess);
    /* NULL, or it packs one panel whose lanes are stored along k, `code_pitch` apart. `depth` may be many steps. */
    void (*pack_along_k)(const asim_packing *packing, int lanes);
} asim_strip_kernel;

/* An integer step takes one word. Its sums are taken modulo 2^32, so the caller must know that they fit int32.
 * The kernels for floats here are those of 950-MX. */
extern const asim_strip_kernel asim_portable_integers, asim_portable_floats;
#ifdef ASIM_X86_KERNELS
extern const asim_strip_kernel asim_avx2_integers, asim_avx2_floats, asim_vnni_integers, asim_vnni_floats;
#endif

/* float32 codes: one for each lane or, if that is NULL, one for all. */
typedef struct {
    const uint32_t *each;
    uint32_t all;
    bool are_int32; /* `each` holds these instead, which are rounded to float32 first */
} asim_lane_operand;

/* Those that are written once, over cube_vectors.h. */
typedef struct {
    asim_strip_kernel any_design;
    /* a * b + c. `results` may be an operand's own array. */
    void (*multiply_add)(asim_alu alu, int64_t count, asim_lane_operand a, asim_lane_operand b, asim_lane_operand c,
                         uint32_t *results);
} asim_vector_kernels;

extern const asim_vector_kernels asim_portable_vectors, asim_avx2_vectors, asim_avx512_vectors;

/* Word w of row r at this step is at [w * PANEL_LANES + r]. */
static inline const uint32_t *rows_at(const uint32_t *strip, int words, int64_t step)
{
    return strip + (size_t)step / PANEL_STEPS * PANEL_LANES * (size_t)words + (size_t)step % PANEL_STEPS * STRIP_ROWS;
}

/* Into the second cache. The bytes need not start a line, and may lie past their buffer's end. */
INLINED void prefetch(const void *buffer, int64_t first, int64_t count)
{
#ifdef __GNUC__
    uintptr_t start = (uintptr_t)buffer + (uintptr_t)first, last = start + (uintptr_t)count - 1;
    for (int64_t i = 0; i < count - 1; i += LINE_BYTES) __builtin_prefetch((const void *)(start + (uintptr_t)i), 0, 2);
    __builtin_prefetch((const void *)last, 0, 2);
#else
    (void)buffer, (void)first, (void)count;
#endif
}

INLINED int32_t integer_of(uint32_t code, uint32_t sign_bit)
{
    return (int32_t)((code ^ sign_bit) & (2 * sign_bit - 1)) - (int32_t)sign_bit;
}

#endif
