/* Stuck-at fault simulation of a combinational netlist, 512 vectors at a time, with fault dropping.
 *
 * Nets are numbered in topological order, inputs first. A fault's effect is followed alone as far as the next net that
 * fans out, its stem. One event-driven pass from each stem then serves all the faults behind it. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { WORDS = 8, BLOCK = 64 * WORDS };
typedef uint64_t bits __attribute__((vector_size(8 * WORDS), aligned(8)));
enum { ZERO, ONE, NOT, AND, NAND, OR, NOR, XOR, XNOR, ANDNOT, ORNOT, MUX };
typedef struct { int32_t kind, in[3], first_reader, readers, is_output; } net;
typedef struct { int32_t net, pin, stuck; } fault; /* pin -1 is the net itself, any other an input of its gate */

static const bits NONE;

static inline int any(bits b) {
    uint64_t all = 0;
    for (int w = 0; w < WORDS; w++) all |= b[w];
    return all != 0;
}

/* With `pin` at `forced`, if the gate has such a pin. */
static inline bits gate(const net *g, const bits *value, int pin, bits forced) {
    bits a = pin == 0 ? forced : value[g->in[0]], b = pin == 1 ? forced : value[g->in[1]];
    switch (g->kind) {
    case ZERO: return NONE;
    case ONE: return ~NONE;
    case NOT: return ~a;
    case AND: return a & b;
    case NAND: return ~(a & b);
    case OR: return a | b;
    case NOR: return ~(a | b);
    case XOR: return a ^ b;
    case XNOR: return ~(a ^ b);
    case ANDNOT: return a & ~b;
    case ORNOT: return a | ~b;
    default: return a ^ ((a ^ b) & (pin == 2 ? forced : value[g->in[2]]));
    }
}

/* The vectors in which these flips of a stem reach an output. `value` is left as it was. */
static bits observed(const net *nets, int count, const int32_t *readers, bits *value, const bits *good, int stem,
                     bits flips) {
    uint64_t waiting[count / 64 + 1];
    int32_t changed[count], changes = 0;
    bits seen = NONE;
    memset(waiting, 0, sizeof waiting);
    waiting[stem / 64] = 1ull << stem % 64;
    for (int word = stem / 64; word <= count / 64; word++)
        while (waiting[word]) {
            int n = 64 * word + __builtin_ctzll(waiting[word]);
            bits wrong = (n == stem ? flips : gate(nets + n, value, -1, NONE) ^ good[n]) & ~seen;
            waiting[word] &= waiting[word] - 1;
            if (!any(wrong)) continue;
            if (nets[n].is_output) seen |= wrong;
            value[changed[changes++] = n] ^= wrong;
            for (const int32_t *r = readers + nets[n].first_reader, *end = r + nets[n].readers; r < end; r++)
                waiting[*r / 64] |= 1ull << *r % 64;
        }
    while (changes--) value[changed[changes]] = good[changed[changes]];
    return seen;
}

/* `inputs` and `outputs` are [block][port]. Where first[f] is -1, it becomes the first vector that shows fault f. */
void simulate(const net *nets, int count, const int32_t *readers, int input_count, const int32_t *output_nets,
              int output_count, const bits *inputs, bits *outputs, int blocks, const fault *faults, int fault_count,
              int64_t *first) {
    bits *good = calloc(4 * (size_t)count, sizeof(bits)), *value = good + count, *at_stem = value + count;
    bits *to_stem = at_stem + count, *effect = malloc((size_t)fault_count * sizeof(bits));
    int32_t *stem = malloc((size_t)count * sizeof *stem);
    for (int64_t block = 0; block < blocks; block++) {
        for (int n = 0; n < count; n++)
            value[n] = good[n] = n < input_count ? inputs[block * input_count + n] : gate(nets + n, good, -1, NONE);
        for (int o = 0; o < output_count; o++) outputs[block * output_count + o] = good[output_nets[o]];
        for (int n = count - 1; n >= 0; n--) {
            stem[n] = n, to_stem[n] = ~NONE, at_stem[n] = NONE;
            if (nets[n].readers != 1 || nets[n].is_output) continue;
            int r = readers[nets[n].first_reader];
            value[n] = ~good[n];
            stem[n] = stem[r], to_stem[n] = to_stem[r] & (gate(nets + r, value, -1, NONE) ^ good[r]);
            value[n] = good[n];
        }
        for (int f = 0; f < fault_count; f++) {
            if (first[f] >= 0) continue;
            int n = faults[f].net;
            bits stuck = faults[f].stuck ? ~NONE : NONE;
            bits faulty = faults[f].pin < 0 ? stuck : gate(nets + n, good, faults[f].pin, stuck);
            at_stem[stem[n]] |= effect[f] = (faulty ^ good[n]) & to_stem[n];
        }
        for (int n = 0; n < count; n++)
            if (any(at_stem[n])) at_stem[n] = observed(nets, count, readers, value, good, n, at_stem[n]);
        for (int f = 0; f < fault_count; f++) {
            if (first[f] >= 0) continue;
            bits seen = effect[f] & at_stem[stem[faults[f].net]];
            for (int w = WORDS - 1; w >= 0; w--)
                if (seen[w]) first[f] = block * BLOCK + 64 * w + __builtin_ctzll(seen[w]);
        }
    }
    free(good), free(effect), free(stem);
}
