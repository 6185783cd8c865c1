/* Runs calls through the public header, for tests on other CPUs.   Usage: serve_requests KERNEL
 *
 * A request on standard input is a row of blocks, each an int64 length and that many bytes; a length of -1 is NULL.
 * They are the function's name, the chip, the config, the scalar arguments as int64, the outputs' sizes as int64, and
 * four inputs. The outputs' bytes go to standard output. Both ends are little-endian. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ascend_sim.h"

enum { NAME, CHIP, CONFIG, NUMBERS, OUTPUT_SIZES, INPUTS, BLOCKS = INPUTS + 4, OUTPUTS = 2 };

static void fail(const char *subject, const char *problem)
{
    fprintf(stderr, "%s: %s\n", subject, problem);
    exit(1);
}

static void *allocate(int64_t size)
{
    void *block = malloc((size_t)size + 1);
    if (!block) fail("request", "out of memory");
    return memset(block, 0xA5, (size_t)size); /* so that an element left unwritten is no plausible zero */
}

static void *read_block(void)
{
    int64_t size;
    if (fread(&size, sizeof size, 1, stdin) != 1) fail("request", "cut short");
    if (size < 0) return NULL;
    void *block = allocate(size);
    if (fread(block, 1, (size_t)size, stdin) != (size_t)size) fail("request", "cut short");
    return block;
}

static asim_status run(int32_t kernel, void *const *block, void *y, void *scale)
{
    const asim_chip *chip = block[CHIP];
    const void *config = block[CONFIG];
    const int64_t *n = block[NUMBERS];
    void *const *in = block + INPUTS;

#define SERVE(function, ...) \
    if (!strcmp(block[NAME], #function)) return asim_##function(__VA_ARGS__)
#define SERVE_ON_KERNEL(function, ...) \
    if (!strcmp(block[NAME], #function)) return asim_##function##_on(kernel, __VA_ARGS__)

    SERVE_ON_KERNEL(cast, chip, config, n[0], in[0], y);
    SERVE_ON_KERNEL(trans_quant_param_v2, n[0], n[1], in[0], in[1], y);
    SERVE_ON_KERNEL(mmad, chip, n[0], n[1], n[2], n[3], n[4], in[0], in[1], in[2], y);
    SERVE_ON_KERNEL(fixpipe, chip, config, n[0], n[1], in[0], n[2], in[1], y);
    SERVE_ON_KERNEL(dynamic_block_quant, chip, config, n[0], n[1], n[2], in[0], y, scale);
    SERVE_ON_KERNEL(conv3d_accumulate, chip, config, 0, ASIM_ALL_POSITIONS, in[0], in[1], in[2], y);
    SERVE_ON_KERNEL(quant_conv3d, chip, config, n[0], 0, ASIM_ALL_POSITIONS, in[0], in[1], in[2], in[3], y);
    SERVE(shlo_quantize, config, n[0], in[0], n[1], n[2], y, NULL);
    SERVE(shlo_dequantize, config, n[0], in[0], n[1], n[2], y, NULL);
    SERVE(ngraph_quantize, config, n[0], in[0], n[1], in[1], in[2], in[3], y, NULL);
    SERVE(ngraph_dequantize, config, n[0], in[0], n[1], in[1], in[2], in[3], y, NULL);
    fail(block[NAME], "no such function");
    return ASIM_BAD_VALUE;
}

static int32_t kernel_named(const char *name)
{
    if (!strcmp(name, "portable")) return ASIM_KERNEL_PORTABLE;
    if (!strcmp(name, "avx2")) return ASIM_KERNEL_AVX2;
    if (strcmp(name, "avx512")) fail("usage", "serve_requests portable|avx2|avx512");
    return ASIM_KERNEL_AVX512;
}

int main(int argc, char **argv)
{
    int32_t kernel = kernel_named(argc == 2 ? argv[1] : "");
    while (ungetc(getchar(), stdin) != EOF) {
        void *block[BLOCKS], *output[OUTPUTS];
        for (int i = 0; i < BLOCKS; i++) block[i] = read_block();
        const int64_t *sizes = block[OUTPUT_SIZES];
        for (int i = 0; i < OUTPUTS; i++) output[i] = allocate(sizes[i]);

        asim_status status = run(kernel, block, output[0], output[1]);
        if (status != ASIM_OK) fail(block[NAME], asim_status_text(status));

        for (int i = 0; i < OUTPUTS; i++) {
            fwrite(output[i], 1, (size_t)sizes[i], stdout);
            free(output[i]);
        }
        if (fflush(stdout)) fail("reply", "not written");
        for (int i = 0; i < BLOCKS; i++) free(block[i]);
    }
    return 0;
}
