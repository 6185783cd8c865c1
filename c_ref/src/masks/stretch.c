/* The model splits operands into digits, adds the products of each pair of digits exactly, and then adds the pairs in a
 * fixed order. Where a double holds every partial sum of a stretch, that gives the exact sum, as does one plain dot
 * product in any order, fused or not. That is nearly always so. A tile where it may not be is done digit by digit. */
#include "stretch.h"

#ifdef ASIM_X86_KERNELS
#include <immintrin.h>
#endif

enum { DIGIT_BITS = 23, DIGIT_OFFSET = 12 };

typedef const double (*lane_rows)[PANEL_LINES];

INLINED void describe_lanes(stretch_panel *RESTRICT panel)
{
    for (int line = 0; line < PANEL_LINES; line++) {
        panel->greatest[line] = panel->outline.finest[line] = 0;
        panel->nonzero[0][line] = panel->nonzero[1][line] = panel->outline.is_special[line] = 0;
    }
    double least_normal = panel->outline.least_normal;
    int count = 0;
    for (int lane = 0; lane < panel->outline.lanes; lane++) {
        uint64_t subnormal = 0, bit = UINT64_C(1) << lane % 64;
        for (int64_t line = 0; line < PANEL_LINES; line++) {
            bool is_finite = (~bits_of_double(panel->value[lane][line]) & DOUBLE_EXPONENT) != 0;
            double value = zero_unless(is_finite, panel->value[lane][line]), size = size_of(value);
            panel->value[lane][line] = value;
            panel->size[lane][line] = size;
            panel->fineness[lane][line] = fineness_of(value);
            panel->greatest[line] = larger(panel->greatest[line], size);
            panel->outline.finest[line] = larger(panel->outline.finest[line], fineness_of(value));
            panel->outline.is_special[line] |= !is_finite;
            panel->nonzero[lane / 64][line] |= size > 0 ? bit : 0;
            subnormal |= (uint64_t)((size > 0) & (size < least_normal)) << line;
        }
        for (; subnormal; subnormal ^= UINT64_C(1) << top_bit(subnormal))
            panel->subnormals[count++] = (uint16_t)(lane * PANEL_LINES + top_bit(subnormal));
    }
    panel->subnormal_count = count;
    panel->outline.is_unusual = false;
    for (int line = 0; line < PANEL_LINES; line++)
        panel->outline.is_unusual |= panel->outline.is_special[line] || panel->outline.finest[line] > UNUSUAL_FINENESS;
}

FOR_EACH_KERNEL(describe, (stretch_panel *RESTRICT panel), describe_lanes(panel));

void asim_finish_panel(int32_t kernel, stretch_panel *panel) { describe[kernel](panel); }

/* ---- Dot products, a few at a time in registers ---- */

#define DOT_PARAMETERS (lane_rows a, lane_rows b, int rows, int columns, int lanes, double *RESTRICT out)

/* With `raises`, each of `out` is raised to its largest product. Otherwise it becomes their sum. */
#define PORTABLE_DOTS(name, raises)                                                                                  \
    OUTLINED void name DOT_PARAMETERS                                                                                \
    {                                                                                                                \
        for (int column = 0; column < columns; column += 16)                                                         \
            for (int row = 0; row < rows; row++) {                                                                   \
                double sums[16], *corner = out + row * PANEL_LINES + column;                                         \
                for (int j = 0; j < 16; j++) sums[j] = raises ? corner[j] : 0;                                       \
                for (int lane = 0; lane < lanes; lane++)                                                             \
                    ROLLED for (int j = 0; j < 16; j++) {                                                            \
                        double product = a[lane][row] * b[lane][column + j];                                         \
                        sums[j] = raises ? larger(sums[j], product) : sums[j] + product;                             \
                    }                                                                                                \
                memcpy(corner, sums, sizeof sums);                                                                   \
            }                                                                                                        \
    }

/* `height` rows of two vectors. The intrinsics' names start with `mm`. */
#define X86_DOTS(name, raises, target, vector, mm, height)                                                           \
    OUTLINED target void name DOT_PARAMETERS                                                                         \
    {                                                                                                                \
        enum { WIDTH = sizeof(vector) / sizeof(double) };                                                            \
        for (int column = 0; column < columns; column += 2 * WIDTH)                                                  \
            for (int row = 0; row < rows; row += height) {                                                           \
                vector sums[2 * height];                                                                             \
                double *corner = out + row * PANEL_LINES + column;                                                   \
                UNROLLED for (int i = 0; i < 2 * height; i++)                                                        \
                    sums[i] = raises ? mm##loadu_pd(corner + i / 2 * PANEL_LINES + i % 2 * WIDTH) : mm##setzero_pd(); \
                for (int lane = 0; lane < lanes; lane++)                                                             \
                    UNROLLED for (int i = 0; i < 2 * height; i++) {                                                  \
                        vector x = mm##set1_pd(a[lane][row + i / 2]);                                                \
                        vector y = mm##loadu_pd(&b[lane][column + i % 2 * WIDTH]);                                   \
                        sums[i] = raises ? mm##max_pd(sums[i], mm##mul_pd(x, y)) : mm##fmadd_pd(x, y, sums[i]);      \
                    }                                                                                                \
                UNROLLED for (int i = 0; i < 2 * height; i++)                                                        \
                    mm##storeu_pd(corner + i / 2 * PANEL_LINES + i % 2 * WIDTH, sums[i]);                            \
            }                                                                                                        \
    }

#define DOT_KERNELS(name, raises)                                                  \
    PORTABLE_DOTS(name##_portable, raises)                                         \
    X86_ONLY(X86_DOTS(name##_avx2, raises, TARGET_AVX2, __m256d, _mm256_, 4))      \
    X86_ONLY(X86_DOTS(name##_avx512, raises, TARGET_AVX512, __m512d, _mm512_, 8)) \
    KERNEL_TABLE(name, DOT_PARAMETERS, name##_portable, name##_avx2, name##_avx512)

DOT_KERNELS(dot, false);
DOT_KERNELS(largest_product, true);

void asim_follow_finest(int32_t kernel, const stretch_panel *a, const stretch_panel *b, double *finest)
{
    largest_product[kernel](a->fineness, b->fineness, a->outline.lines, b->outline.lines, a->outline.lanes, finest);
}

/* ---- The plain way ---- */

/* Each 4 bits become the count of their set bits. */
INLINED uint64_t nibble_counts(uint64_t bits)
{
    bits -= bits >> 1 & UINT64_C(0x5555555555555555);
    return (bits & UINT64_C(0x3333333333333333)) + (bits >> 2 & UINT64_C(0x3333333333333333));
}

INLINED double set_bits(uint64_t first, uint64_t second)
{
    uint64_t count = nibble_counts(first) + nibble_counts(second);
    count = (count & UINT64_C(0x0F0F0F0F0F0F0F0F)) + (count >> 4 & UINT64_C(0x0F0F0F0F0F0F0F0F));
    count += count >> 32;
    count += count >> 16;
    count += count >> 8;
    return double_of_bits(bits_of_double(two_to(52)) | (count & 0xFF)) - two_to(52);
}

/* The products of this panel's subnormals with the other's lines, a row of sums for each line of this one. Those of two
 * subnormals count on A's side alone, except that the size of A's own is then counted on B's. */
INLINED void flushed_products(const stretch_panel *own, const stretch_panel *other, bool is_a, double *RESTRICT flushed,
                              double *RESTRICT flushable)
{
    double least = own->outline.least_normal, others_least = other->outline.least_normal;
    for (int i = 0; i < own->subnormal_count; i++) {
        int64_t lane = own->subnormals[i] / PANEL_LINES, line = own->subnormals[i] % PANEL_LINES;
        double value = own->value[lane][line];
        FOR_EACH_LINE(j) {
            double size = other->size[lane][j], lifted = larger(size, zero_unless(is_a & (size > 0), others_least));
            double factor = zero_unless(is_a | (size >= others_least), other->value[lane][j]);
            flushed[line * PANEL_LINES + j] += value * factor;
            flushable[line * PANEL_LINES + j] += least * lifted;
        }
    }
}

/* Also says whether every sum was exact: each term is a multiple of the product of its two lines' lowest bits, or for
 * the fineness, of the reciprocals of their greatest. One bit is spare for the roundings of this test. */
INLINED void sparse_sums(const stretch_panel *a, const stretch_panel *b, stretch_scratch *RESTRICT scratch,
                         stretch_sums *RESTRICT out, bool *RESTRICT is_exact)
{
    FOR_EACH_SUM(i, &a->outline) out->flushed[i] = out->flushable[i] = 0;
    if (b->subnormal_count) {
        memset(scratch->sums, 0, sizeof scratch->sums);
        flushed_products(b, a, false, scratch->sums[0], scratch->sums[1]);
        for (int64_t row = 0; row < a->outline.lines; row++)
            FOR_EACH_LINE(column) {
                out->flushed[row * PANEL_LINES + column] = scratch->sums[0][column * PANEL_LINES + row];
                out->flushable[row * PANEL_LINES + column] = scratch->sums[1][column * PANEL_LINES + row];
            }
    }
    flushed_products(a, b, true, out->flushed, out->flushable);
    uint64_t too_wide = 0;
    for (int64_t row = 0; row < padded_rows(&a->outline); row++)
        FOR_EACH_LINE(column) {
            int64_t i = row * PANEL_LINES + column;
            double finest = a->outline.finest[row] * b->outline.finest[column];
            double steps = larger(out->magnitude[i], out->flushable[i]) * finest;
            too_wide |= larger(steps, out->fineness[i] * a->greatest[row] * b->greatest[column]) >= two_to(52);
            out->products[i] =
                set_bits(a->nonzero[0][row] & b->nonzero[0][column], a->nonzero[1][row] & b->nonzero[1][column]);
        }
    *is_exact = !too_wide;
}

FOR_EACH_KERNEL(add_sparse_sums,
                (const stretch_panel *a, const stretch_panel *b, stretch_scratch *RESTRICT scratch,
                 stretch_sums *RESTRICT out, bool *RESTRICT is_exact),
                sparse_sums(a, b, scratch, out, is_exact));

/* ---- Digit by digit ---- */

enum { VALUE, SIZE, FINENESS, SUBNORMAL, NORMAL, LIFTED, SIZE_OR_LIFTED };

INLINED void copy_parts(const stretch_panel *panel, int part, double *RESTRICT out)
{
    bool is_size = part == SIZE || part == SIZE_OR_LIFTED, keeps_normals = part != SUBNORMAL && part != LIFTED;
    const double *from = (const double *)(part == FINENESS ? panel->fineness : is_size ? panel->size : panel->value);
    double least = part < SUBNORMAL ? 0 : panel->outline.least_normal;
    for (int i = 0; i < panel->outline.lanes * PANEL_LINES; i++) {
        bool is_subnormal = (from[i] != 0) & (size_of(from[i]) < least);
        double small = zero_unless(part == SUBNORMAL, from[i]) + zero_unless(part >= LIFTED, least);
        out[i] = zero_unless(is_subnormal, small) + zero_unless(!is_subnormal & keeps_normals, from[i]);
    }
}

/* Moves the highest digit that is left out of `rest`. */
INLINED void split_digit(int lanes, double *RESTRICT rest, double *RESTRICT digits, bool *RESTRICT found)
{
    uint64_t largest = 0;
    for (int i = 0; i < lanes * PANEL_LINES; i++)
        largest = (uint64_t)max_of((int64_t)largest, (int64_t)bits_of_double(size_of(rest[i])));
    if (!(*found = largest != 0)) return;
    int64_t top = (int64_t)(largest >> 52), unit = top - (top - 1023 + DIGIT_OFFSET + 64 * DIGIT_BITS) % DIGIT_BITS;
    for (int i = 0; i < lanes * PANEL_LINES; i++) {
        uint64_t bits = bits_of_double(rest[i]);
        int64_t kept = (int64_t)((bits & DOUBLE_EXPONENT) >> 52) - unit;
        uint64_t dropped = (uint64_t)(52 - max_of(kept, 0));
        digits[i] = zero_unless(kept >= 0, double_of_bits(bits >> dropped << dropped));
        rest[i] -= digits[i];
    }
}

FOR_EACH_KERNEL(take_part, (const stretch_panel *panel, int part, double *RESTRICT out), copy_parts(panel, part, out));
FOR_EACH_KERNEL(take_digit, (int lanes, double *RESTRICT rest, double *RESTRICT digits, bool *RESTRICT found),
                split_digit(lanes, rest, digits, found));

static bool next_digit(int32_t kernel, int lanes, stretch_scratch *scratch, int side)
{
    bool found;
    take_digit[kernel](lanes, scratch->rest[side], scratch->digits[side], &found);
    return found;
}

/* `_exact_dot`, added to `out`. */
static void add_by_digits(int32_t kernel, const stretch_panel *a, int a_part, const stretch_panel *b, int b_part,
                          stretch_scratch *scratch, double *out)
{
    lane_rows a_digits = (lane_rows)scratch->digits[0], b_digits = (lane_rows)scratch->digits[1];
    double *pair = scratch->sums[0], *total = scratch->sums[1];
    memset(scratch->sums, 0, sizeof scratch->sums);
    take_part[kernel](a, a_part, scratch->rest[0]);
    while (next_digit(kernel, a->outline.lanes, scratch, 0)) {
        take_part[kernel](b, b_part, scratch->rest[1]);
        while (next_digit(kernel, a->outline.lanes, scratch, 1)) {
            dot[kernel](a_digits, b_digits, a->outline.lines, b->outline.lines, a->outline.lanes, pair);
            FOR_EACH_SUM(i, &a->outline) total[i] += pair[i];
        }
    }
    FOR_EACH_SUM(i, &a->outline) out[i] += total[i];
}

static void sum_by_digits(int32_t kernel, const stretch_panel *a, const stretch_panel *b, stretch_scratch *scratch,
                          stretch_sums *out)
{
    FOR_EACH_SUM(i, &a->outline)
        out->total[i] = out->magnitude[i] = out->fineness[i] = out->flushed[i] = out->flushable[i] = 0;
    add_by_digits(kernel, a, VALUE, b, VALUE, scratch, out->total);
    add_by_digits(kernel, a, SIZE, b, SIZE, scratch, out->magnitude);
    add_by_digits(kernel, a, FINENESS, b, FINENESS, scratch, out->fineness);
    if (!a->subnormal_count && !b->subnormal_count) return;
    add_by_digits(kernel, a, SUBNORMAL, b, VALUE, scratch, out->flushed);
    add_by_digits(kernel, a, NORMAL, b, SUBNORMAL, scratch, out->flushed);
    add_by_digits(kernel, a, LIFTED, b, SIZE_OR_LIFTED, scratch, out->flushable);
    add_by_digits(kernel, a, SIZE, b, LIFTED, scratch, out->flushable);
}

void asim_stretch_sums(int32_t kernel, const stretch_panel *a, const stretch_panel *b, stretch_scratch *scratch,
                      stretch_sums *out)
{
    if (a->outline.lines < PANEL_LINES || b->outline.lines < PANEL_LINES) /* The dot products leave out spare lines. */
        FOR_EACH_SUM(i, &a->outline) out->total[i] = out->magnitude[i] = out->fineness[i] = 0;
    dot[kernel](a->value, b->value, a->outline.lines, b->outline.lines, a->outline.lanes, out->total);
    dot[kernel](a->size, b->size, a->outline.lines, b->outline.lines, a->outline.lanes, out->magnitude);
    dot[kernel](a->fineness, b->fineness, a->outline.lines, b->outline.lines, a->outline.lanes, out->fineness);
    bool is_exact;
    add_sparse_sums[kernel](a, b, scratch, out, &is_exact);
    if (!is_exact) sum_by_digits(kernel, a, b, scratch, out);
}
