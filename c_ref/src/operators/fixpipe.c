/* The Fixpipe on a matrix of accumulators. */
#include "../arguments.h"
#include "../kernels/choice.h"
#include "../kernels/elementwise.h"

/* Writes the codes or, with `forking`, the mask, whose questions it returns. With a word for each column, short rows
 * run several at a time, under as many copies of the words. */
static uint64_t run_rows(int32_t kernel, const asim_fixpipe_plan *plan, asim_forking *forking, int64_t m, int64_t n,
                         const void *acc, int64_t word_count, const void *words, uint8_t *y)
{
    enum { MOST_WORDS = 1024 };
    uint64_t copies[MOST_WORDS], found = 0;
    if (!m || !n) return 0;
    int stride = word_count > 1, y_bytes = bytes_of(plan->encoding.format);
    int64_t rows = stride ? min_of(max_of(MOST_WORDS / n, 1), m) : m;
    if (stride && rows > 1) {
        for (int64_t row = 0; row < rows; row++) memcpy(copies + row * n, words, (size_t)n * sizeof *copies);
        words = copies;
    }
    for (int64_t row = 0; row < m; row += rows) {
        int64_t count = min_of(rows, m - row) * n;
        const void *first = (const uint8_t *)acc + row * n * 4;
        if (forking)
            found = asim_fixpipe_settle(kernel, forking, plan, found, count, first, words, stride, y + row * n);
        else asim_fixpipe_run(kernel, plan, count, first, words, stride, y + row * n * y_bytes);
    }
    return found;
}

static asim_status plan_rows(int32_t kernel, const asim_chip *chip, const asim_fixpipe_config *config, int64_t m,
                             int64_t n, const void *acc, int64_t word_count, const void *words, asim_fixpipe_plan *plan)
{
    RETURN_IF_FAILED(check_kernel(kernel));
    RETURN_IF_FAILED(asim_plan_fixpipe(chip, config, plan));
    if (config->scaled ? word_count != 1 && word_count != n : word_count != 0) return ASIM_BAD_SIZE;
    RETURN_IF_FAILED(check_buffer(acc, size_product(m, n), 4));
    return check_buffer(words, word_count, 8);
}

asim_status asim_fixpipe_one(const asim_chip *chip, const asim_fixpipe_config *config, uint32_t acc, uint64_t word,
                             uint32_t *y)
{
    asim_fixpipe_plan plan;
    RETURN_IF_FAILED(asim_plan_fixpipe(chip, config, &plan));
    if (!y) return ASIM_NULL_POINTER;
    *y = asim_fixpipe_code(&plan, acc, word);
    return ASIM_OK;
}

asim_status asim_fixpipe_on(int32_t kernel, const asim_chip *chip, const asim_fixpipe_config *config, int64_t m,
                            int64_t n, const void *acc, int64_t word_count, const void *words, void *y)
{
    asim_fixpipe_plan plan;
    RETURN_IF_FAILED(plan_rows(kernel, chip, config, m, n, acc, word_count, words, &plan));
    RETURN_IF_FAILED(check_buffer(y, m * n, bytes_of(plan.encoding.format)));
    run_rows(kernel, &plan, NULL, m, n, acc, word_count, words, (uint8_t *)y);
    return ASIM_OK;
}

asim_status asim_fixpipe_settled(int32_t kernel, const asim_profile *profile, const asim_fixpipe_config *config,
                                 int64_t m, int64_t n, const void *acc, int64_t word_count, const void *words, void *y,
                                 uint64_t *questions)
{
    asim_fixpipe_plan plan;
    asim_forking forking;
    RETURN_IF_FAILED(asim_check_profile(profile));
    RETURN_IF_FAILED(plan_rows(kernel, &profile->chip, config, m, n, acc, word_count, words, &plan));
    RETURN_IF_FAILED(check_buffer(y, m * n, 1));
    if (config->target == ASIM_INT32) { /* a copy */
        if (m && n) memset(y, 1, (size_t)(m * n));
        return reported(questions, 0, 0);
    }
    start_forking(&forking, profile, true);
    return reported(questions, 0, run_rows(kernel, &plan, &forking, m, n, acc, word_count, words, (uint8_t *)y));
}

asim_status asim_fixpipe(const asim_chip *chip, const asim_fixpipe_config *config, int64_t m, int64_t n,
                         const void *acc, int64_t word_count, const void *words, void *y)
{
    return asim_fixpipe_on(ASIM_KERNEL_PORTABLE, chip, config, m, n, acc, word_count, words, y);
}
