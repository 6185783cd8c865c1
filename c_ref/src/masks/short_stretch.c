/* Every sum here is exact, so it has the bits of the model's, whichever units the lines are given.
 *
 * A line's unit is the least that keeps the sum of its squares, in units, under 2^31, and each value under 2^15. Its
 * finenesses are counted in the reciprocal of its greatest leading bit, and their squares must stay under 2^31 too. By
 * Cauchy and Schwarz no partial sum of two lines' products then leaves an int32. The few values with a bit below the
 * unit are strays, whose products are added one by one in doubles. A stray has no bit below 2^-7 units, so no sum of
 * values passes 2^45 times its lowest bit, and no sum of finenesses 2^49. The sums of products with a subnormal operand
 * are in floats, and are checked. */
#include "short_stretch.h"

#ifdef ASIM_X86_KERNELS
#include <immintrin.h>
#endif

enum { STRAY_BITS = 7, LEAST_RANK = 64, RANK_OF_ONE = LEAST_RANK + 17 }; /* ranks lie from 64 to 127 */

INLINED float float_size(float value) { return as_float(as_code(value) & INT32_MAX); }
INLINED float float_if(bool condition, float value) { return as_float(kept_if(condition, as_code(value))); }
INLINED float reciprocal_of_power(float power) { return as_float((uint32_t)(254 * BINADE) - as_code(power)); }

INLINED float float_fineness(float value)
{
    uint32_t bits = as_code(value) & INT32_MAX;
    float lowest = as_float(bits) - as_float(kept_if(bits % BINADE != 0, bits & (bits - 1)));
    return float_if(bits != 0, reciprocal_of_power(lowest));
}

/* ---- A panel ---- */

/* The reciprocal of each line's unit, and its greatest leading bit. An infinity is too large. */
INLINED bool choose_units(int lanes, const short_panel *panel, float *RESTRICT per_unit, float *RESTRICT leading)
{
    float squares[PANEL_LINES] = {0};
    int32_t greatest[PANEL_LINES] = {0}, too_large = 0;
    for (int lane = 0; lane < lanes; lane += 2)
        ROLLED FOR_EACH_LINE(line) {
            float even = panel->value[lane][line], odd = panel->value[lane + 1][line];
            squares[line] += even * even + odd * odd;
            greatest[line] = greater(greatest[line], greater(magnitude_of(as_code(even)), magnitude_of(as_code(odd))));
        }
    FOR_EACH_LINE(line) {
        too_large |= greatest[line] >= power_of_two(17);
        leading[line] = as_float((uint32_t)greater(greatest[line] & -BINADE, power_of_two(-46)));
        /* With a biased exponent E, the sum is under 2^(E - 126). The factor covers its roundings. */
        int32_t for_norm = power_of_two(magnitude_of(as_code(squares[line] * 1.001f)) / BINADE / 2 - (126 + 30) / 2);
        int32_t for_greatest = as_signed(as_code(leading[line])) - 14 * BINADE;
        per_unit[line] = reciprocal_of_power(as_float((uint32_t)greater(for_norm, for_greatest)));
    }
    return !too_large;
}

static int list_places(uint32_t (*bits)[PANEL_LINES], int blocks, uint16_t *places, int room)
{
    int count = 0;
    for (int block = 0; block < blocks; block++)
        FOR_EACH_LINE(line)
            for (uint32_t left = bits[block][line]; left; left ^= UINT32_C(1) << top_bit(left), count++) {
                int lane = block * LANES_PER_SCALE + top_bit(left);
                if (count < room) places[count] = (uint16_t)(lane * PANEL_LINES + line);
            }
    return count;
}

INLINED bool shorten(panel_outline *RESTRICT outline, short_panel *RESTRICT panel)
{
    int blocks = (outline->lanes + LANES_PER_SCALE - 1) / LANES_PER_SCALE;
    float per_unit[PANEL_LINES], leading[PANEL_LINES], squares[PANEL_LINES] = {0};
    if (!choose_units(blocks * LANES_PER_SCALE, panel, per_unit, leading)) return false;
    uint32_t strays[STRETCH_BLOCKS][PANEL_LINES] = {{0}}, subnormals[STRETCH_BLOCKS][PANEL_LINES] = {{0}};
    int32_t finest[PANEL_LINES] = {0}, least_normal = as_signed(as_code((float)outline->least_normal));
    memset(panel->nonzero, 0, sizeof panel->nonzero);
    for (int block = 0; block < blocks; block++)
        for (int at = 0; at < LANES_PER_SCALE; at += 2)
            ROLLED FOR_EACH_LINE(line) {
                uint32_t whole = 0, size = 0, counted = 0, ranks = 0;
                int pair = (block * LANES_PER_SCALE + at) / 2;
                UNROLLED for (int half = 0; half < 2; half++) {
                    float value = panel->value[2 * pair + half][line], fineness = float_fineness(value);
                    uint32_t bit = UINT32_C(1) << (at + half), magnitude = (uint32_t)magnitude_of(as_code(value));
                    bool is_whole = fineness <= per_unit[line];
                    int32_t units = (int32_t)float_if(is_whole, value * per_unit[line]);
                    float count = float_if(is_whole, fineness * leading[line]);
                    whole |= ((uint32_t)units & 0xFFFF) << 16 * half;
                    size |= (uint32_t)(units < 0 ? -units : units) << 16 * half;
                    counted |= (uint32_t)(int32_t)count << 16 * half;
                    squares[line] += count * count;
                    finest[line] = greater(finest[line], as_signed(as_code(fineness)));
                    uint32_t rank = as_code(fineness) / BINADE - EXPONENT_BIAS + RANK_OF_ONE;
                    ranks |= kept_if(magnitude != 0, rank) << 8 * half;
                    panel->nonzero[block][line] |= kept_if(magnitude != 0, bit);
                    strays[block][line] |= kept_if(!is_whole, bit);
                    subnormals[block][line] |= kept_if((magnitude != 0) & (as_signed(magnitude) < least_normal), bit);
                }
                panel->whole[pair][line] = whole;
                panel->size[pair][line] = size;
                panel->fineness[pair][line] = counted;
                panel->ranks[pair / 2][line] = panel->ranks[pair / 2][line] << 16 | ranks;
            }
    int32_t too_wide = 0, is_unusual = 0;
    FOR_EACH_LINE(line) {
        panel->finest[line] = as_float((uint32_t)finest[line]);
        too_wide |= (squares[line] * 1.001f >= 0x1p31f) | (panel->finest[line] > per_unit[line] * (1 << STRAY_BITS));
        panel->unit[line] = panel->power[line] / (double)per_unit[line];
        panel->fineness_unit[line] = 1 / (panel->power[line] * (double)leading[line]);
        outline->finest[line] = (double)panel->finest[line] / panel->power[line];
        outline->is_special[line] = 0;
        is_unusual |= outline->finest[line] > UNUSUAL_FINENESS;
    }
    outline->is_unusual = is_unusual;
    panel->stray_count = list_places(strays, blocks, panel->strays, MOST_STRAYS);
    panel->subnormal_count = list_places(subnormals, blocks, panel->subnormals, STRETCH_LANES * PANEL_LINES);
    return !too_wide && panel->stray_count <= MOST_STRAYS;
}

FOR_EACH_KERNEL(shorten_panel, (panel_outline *RESTRICT outline, short_panel *RESTRICT panel, bool *RESTRICT is_short),
                *is_short = shorten(outline, panel));

bool asim_finish_short_panel(int32_t kernel, panel_outline *outline, short_panel *panel)
{
    bool is_short;
    shorten_panel[kernel](outline, panel, &is_short);
    return is_short;
}

/* ---- Dot products of whole numbers ---- */

typedef const uint32_t (*word_rows)[PANEL_LINES];
typedef int32_t whole_sums[PANEL_LINES][PANEL_LINES];
#define WHOLE_DOT_PARAMETERS (word_rows a, word_rows b, int rows, int words, whole_sums out)

/* `height` rows of two vectors. `add` takes a row's word and the columns' words into their sums. */
#define X86_WHOLE_DOTS(name, target, vector, mm, si, height, add)                                        \
    OUTLINED target void name WHOLE_DOT_PARAMETERS                                                       \
    {                                                                                                    \
        enum { WIDTH = sizeof(vector) / sizeof(int32_t) };                                               \
        for (int column = 0; column < PANEL_LINES; column += 2 * WIDTH)                                  \
            for (int row = 0; row < rows; row += height) {                                               \
                vector sums[2 * height];                                                                 \
                UNROLLED for (int i = 0; i < 2 * height; i++) sums[i] = mm##setzero_##si();              \
                for (int word = 0; word < words; word++)                                                 \
                    UNROLLED for (int i = 0; i < 2 * height; i++) {                                      \
                        vector x = mm##set1_epi32(as_signed(a[word][row + i / 2]));                      \
                        vector y = mm##loadu_##si((const vector *)&b[word][column + i % 2 * WIDTH]);     \
                        add(mm, sums[i], x, y);                                                          \
                    }                                                                                    \
                UNROLLED for (int i = 0; i < 2 * height; i++)                                            \
                    mm##storeu_##si((vector *)&out[row + i / 2][column + i % 2 * WIDTH], sums[i]);       \
            }                                                                                            \
    }

#ifdef ASIM_X86_KERNELS
#define IN_TWO_STEPS(mm, sum, x, y) sum = mm##add_epi32(sum, mm##madd_epi16(x, y))
/* With the intrinsic, gcc copies `sum` to and fro. */
#define IN_ONE_STEP(mm, sum, x, y) __asm__("vpdpwssd %2, %1, %0" : "+v"(sum) : "v"(x), "v"(y))
#define RAISING_BYTES(mm, best, x, y) best = mm##max_epu8(best, mm##add_epi8(x, y))
X86_WHOLE_DOTS(best_ranks_avx2, TARGET_AVX2, __m256i, _mm256_, si256, 4, RAISING_BYTES)
X86_WHOLE_DOTS(best_ranks_avx512, TARGET_AVX512, __m512i, _mm512_, si512, 8, RAISING_BYTES)
X86_WHOLE_DOTS(whole_dot_avx2, TARGET_AVX2, __m256i, _mm256_, si256, 4, IN_TWO_STEPS)
X86_WHOLE_DOTS(whole_dot_avx512, TARGET_AVX512, __m512i, _mm512_, si512, 8, IN_TWO_STEPS)
X86_WHOLE_DOTS(whole_dot_vnni, TARGET_AVX512_VNNI, __m512i, _mm512_, si512, 8, IN_ONE_STEP)
#endif

INLINED int32_t half_of(uint32_t pair, int half) { return (int32_t)((pair >> 16 * half & 0xFFFF) ^ 0x8000) - 0x8000; }

OUTLINED void whole_dot_portable WHOLE_DOT_PARAMETERS
{
    int16_t lines[2][PANEL_LINES][STRETCH_LANES]; /* Along the lanes, a compiler knows the loop for a dot product. */
    FOR_EACH_LINE(line)
        for (int lane = 0; lane < STRETCH_LANES; lane++) {
            lines[0][line][lane] = (int16_t)(lane < 2 * words ? half_of(a[lane / 2][line], lane % 2) : 0);
            lines[1][line][lane] = (int16_t)(lane < 2 * words ? half_of(b[lane / 2][line], lane % 2) : 0);
        }
    for (int row = 0; row < rows; row++)
        FOR_EACH_LINE(column) {
            int32_t sum = 0;
            for (int lane = 0; lane < STRETCH_LANES; lane++) sum += lines[0][row][lane] * lines[1][column][lane];
            out[row][column] = sum;
        }
}

/* Each of the four bytes of `out` is the greatest sum of those bytes. */
OUTLINED void best_ranks_portable WHOLE_DOT_PARAMETERS
{
    for (int row = 0; row < rows; row++) {
        uint8_t best[sizeof out[0]] = {0}, bytes[sizeof out[0]];
        for (int word = 0; word < words; word++) {
            uint32_t sums[PANEL_LINES];
            FOR_EACH_LINE(column) sums[column] = a[word][row] + b[word][column];
            memcpy(bytes, sums, sizeof bytes);
            for (size_t i = 0; i < sizeof best; i++) best[i] = bytes[i] > best[i] ? bytes[i] : best[i];
        }
        memcpy(out[row], best, sizeof best);
    }
}

KERNEL_TABLE(best_ranks, WHOLE_DOT_PARAMETERS, best_ranks_portable, best_ranks_avx2, best_ranks_avx512);
KERNEL_TABLE(whole_dot, WHOLE_DOT_PARAMETERS, whole_dot_portable, whole_dot_avx2, whole_dot_avx512);

/* ---- The rest of a tile ---- */

/* A's strays meet every value of B, and B's only those of A that are no strays. */
INLINED void add_strays(const short_panel *own, const short_panel *other, bool is_a, int others,
                        stretch_sums *RESTRICT out)
{
    for (int i = 0; i < own->stray_count; i++) {
        int64_t lane = own->strays[i] / PANEL_LINES, line = own->strays[i] % PANEL_LINES;
        double value = (double)own->value[lane][line] * own->power[line], fineness = fineness_of(value);
        double products[PANEL_LINES], finenesses[PANEL_LINES];
        FOR_EACH_LINE(j) {
            double factor = is_a ? (double)other->value[lane][j] * other->power[j]
                                 : half_of(other->whole[lane / 2][j], (int)lane % 2) * other->unit[j];
            products[j] = value * factor;
            finenesses[j] = fineness * fineness_of(factor);
        }
        for (int64_t j = 0; j < others; j++) {
            int64_t at = is_a ? line * PANEL_LINES + j : j * PANEL_LINES + line;
            out->total[at] += products[j];
            out->magnitude[at] += size_of(products[j]);
            out->fineness[at] += finenesses[j];
        }
    }
}

typedef struct {
    uint32_t flushed[TILE_SUMS], flushable[TILE_SUMS]; /* the codes of floats */
} subnormal_sums;

/* As `flushed_products` in stretch.c. Operands that may be flushed have no scales, so each power is 1. */
INLINED void add_subnormals(const short_panel *own, float least, const short_panel *other, float others_least,
                            bool is_a, subnormal_sums *RESTRICT sums)
{
    for (int i = 0; i < own->subnormal_count; i++) {
        int64_t lane = own->subnormals[i] / PANEL_LINES, line = own->subnormals[i] % PANEL_LINES;
        float value = own->value[lane][line];
        ROLLED FOR_EACH_LINE(j) {
            float factor = other->value[lane][j], size = float_size(factor);
            float lifted = float_if(is_a & (size > 0), others_least);
            int64_t at = line * PANEL_LINES + j;
            uint32_t *flushed = &sums->flushed[at], *flushable = &sums->flushable[at];
            *flushed = as_code(as_float(*flushed) + value * float_if(is_a | (size >= others_least), factor));
            *flushable = as_code(as_float(*flushable) + least * (size > lifted ? size : lifted));
        }
    }
}

/* Says whether the floats held every partial sum. One bit is spare. */
INLINED bool sum_subnormals(const panel_outline *rows, const short_panel *a, const panel_outline *columns,
                            const short_panel *b, stretch_sums *RESTRICT out)
{
    if (!a->subnormal_count && !b->subnormal_count) {
        FOR_EACH_SUM(i, rows) out->flushed[i] = out->flushable[i] = 0;
        return true;
    }
    subnormal_sums by_column LINE_ALIGNED, sums LINE_ALIGNED;
    memset(&by_column, 0, sizeof by_column);
    add_subnormals(b, (float)columns->least_normal, a, (float)rows->least_normal, false, &by_column);
    transpose_words(by_column.flushed, sums.flushed);
    transpose_words(by_column.flushable, sums.flushable);
    add_subnormals(a, (float)rows->least_normal, b, (float)columns->least_normal, true, &sums);
    int32_t too_wide = 0;
    for (int64_t row = 0; row < padded_rows(rows); row++)
        ROLLED FOR_EACH_LINE(column) {
            int64_t i = row * PANEL_LINES + column;
            too_wide |= as_float(sums.flushable[i]) * a->finest[row] * b->finest[column] >= 0x1p23f;
            out->flushed[i] = (double)as_float(sums.flushed[i]);
            out->flushable[i] = (double)as_float(sums.flushable[i]);
        }
    return !too_wide;
}

/* Each 4 bits become the count of their set bits. */
INLINED uint32_t nibble_sums(uint32_t bits)
{
    bits -= bits >> 1 & 0x55555555;
    return (bits & 0x33333333) + (bits >> 2 & 0x33333333);
}

INLINED int32_t common_lanes(const short_panel *a, int64_t row, const short_panel *b, int64_t column)
{
    uint32_t count = 0;
    UNROLLED for (int block = 0; block < STRETCH_BLOCKS; block += 2) {
        uint32_t two = nibble_sums(a->nonzero[block][row] & b->nonzero[block][column]) +
                       nibble_sums(a->nonzero[block + 1][row] & b->nonzero[block + 1][column]);
        count += (two & 0x0F0F0F0F) + (two >> 4 & 0x0F0F0F0F);
    }
    count += count >> 16;
    return (int32_t)((count + (count >> 8)) & 0xFF);
}

INLINED bool complete_sums(const panel_outline *rows, const short_panel *a, const panel_outline *columns,
                           const short_panel *b, whole_sums *wholes, stretch_sums *RESTRICT out)
{
    for (int64_t row = 0; row < padded_rows(rows); row++)
        ROLLED FOR_EACH_LINE(column) {
            int64_t i = row * PANEL_LINES + column;
            double unit = a->unit[row] * b->unit[column];
            out->total[i] = wholes[0][row][column] * unit;
            out->magnitude[i] = wholes[1][row][column] * unit;
            out->fineness[i] = wholes[2][row][column] * (a->fineness_unit[row] * b->fineness_unit[column]);
            out->products[i] = common_lanes(a, row, b, column);
        }
    add_strays(a, b, true, PANEL_LINES, out);
    add_strays(b, a, false, rows->lines, out);
    return sum_subnormals(rows, a, columns, b, out);
}

FOR_EACH_KERNEL(complete_short_sums,
                (const panel_outline *rows, const short_panel *a, const panel_outline *columns, const short_panel *b,
                 whole_sums *wholes, stretch_sums *RESTRICT out, bool *RESTRICT is_exact),
                *is_exact = complete_sums(rows, a, columns, b, wholes, out));

bool asim_short_stretch_sums(int32_t kernel, const panel_outline *rows, const short_panel *a,
                             const panel_outline *columns, const short_panel *b, stretch_sums *out)
{
    void(*dot) WHOLE_DOT_PARAMETERS = whole_dot[kernel];
    X86_ONLY(if (kernel == ASIM_KERNEL_AVX512 && asim_has_vnni()) dot = whole_dot_vnni;)
    whole_sums wholes[3] LINE_ALIGNED;
    int pairs = (rows->lanes + 1) / 2;
    dot(a->whole, b->whole, padded_rows(rows), pairs, wholes[0]);
    dot(a->size, b->size, padded_rows(rows), pairs, wholes[1]);
    dot(a->fineness, b->fineness, padded_rows(rows), pairs, wholes[2]);
    bool is_exact;
    complete_short_sums[kernel](rows, a, columns, b, wholes, out, &is_exact);
    return is_exact;
}

/* Two ranks add up to twice the least only if neither is a zero's. */
INLINED void raise_finest(const panel_outline *rows, const short_panel *a, const short_panel *b, whole_sums ranks,
                          double *RESTRICT finest)
{
    for (int64_t row = 0; row < padded_rows(rows); row++)
        ROLLED FOR_EACH_LINE(column) {
            int32_t best = 0;
            UNROLLED for (int byte = 0; byte < 4; byte++)
                best = greater(best, (int32_t)((uint32_t)ranks[row][column] >> 8 * byte & 0xFF));
            float found = float_if(best >= 2 * LEAST_RANK, as_float((uint32_t)power_of_two(best - 2 * RANK_OF_ONE)));
            int64_t i = row * PANEL_LINES + column;
            finest[i] = larger(finest[i], (double)found / (a->power[row] * b->power[column]));
        }
}

FOR_EACH_KERNEL(raise_short_finest,
                (const panel_outline *rows, const short_panel *a, const short_panel *b, whole_sums ranks,
                 double *RESTRICT finest),
                raise_finest(rows, a, b, ranks, finest));

void asim_follow_short_finest(int32_t kernel, const panel_outline *rows, const short_panel *a, const short_panel *b,
                              double *finest)
{
    whole_sums ranks LINE_ALIGNED;
    best_ranks[kernel](a->ranks, b->ranks, padded_rows(rows), (rows->lanes + 3) / 4, ranks);
    raise_short_finest[kernel](rows, a, b, ranks, finest);
}
