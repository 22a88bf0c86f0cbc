/* The kernel for AVX2 and FMA. Only these functions are compiled for them, so the program runs anywhere. */
#include "common/method/group/em_kernel.h"

#if defined(__x86_64__)

#include <immintrin.h>
#include <math.h>

#define AVX2 __attribute__((target("avx2,fma")))
/* Callers pass constant sizes, so that the loops unroll and the arrays become registers. */
#define AVX2_INLINE static inline __attribute__((target("avx2,fma"), always_inline))
#define UNROLLED _Pragma("GCC unroll 16")

/* Three groups by four vectors is 12 sums: enough to hide an FMA's latency, with 4 registers to spare. */
enum { LANES = 4, BLOCK_GROUPS = 3, BLOCK_VECTORS = 4, BLOCK_ROWS = BLOCK_VECTORS * LANES };

AVX2_INLINE void score_block(const double *tile, size_t width, const double *logs, size_t groups,
                             double *scores)
{
    for (size_t row = 0; row < EM_TILE; row += BLOCK_ROWS) {
        __m256d sum[BLOCK_GROUPS][BLOCK_VECTORS] = {0};
        for (size_t c = 0; c < width; c++) {
            UNROLLED
            for (size_t v = 0; v < BLOCK_VECTORS; v++) {
                __m256d counts = _mm256_loadu_pd(tile + c * EM_TILE + row + v * LANES);
                UNROLLED
                for (size_t g = 0; g < groups; g++)
                    sum[g][v] = _mm256_fmadd_pd(_mm256_set1_pd(logs[g * width + c]), counts, sum[g][v]);
            }
        }
        UNROLLED
        for (size_t g = 0; g < groups; g++) {
            UNROLLED
            for (size_t v = 0; v < BLOCK_VECTORS; v++)
                _mm256_storeu_pd(scores + g * EM_TILE + row + v * LANES, sum[g][v]);
        }
    }
}

/* Four groups go as two and two, because a block of one waits on its own sums. */
static size_t next_block(size_t groups_left)
{
    return groups_left == BLOCK_GROUPS + 1 ? 2 : LESSER(groups_left, BLOCK_GROUPS);
}

AVX2 static void score(const double *tile, size_t width, const double *logs, size_t groups, double *scores)
{
    for (size_t g = 0, block; g < groups; g += block) {
        block = next_block(groups - g);
        if (block == 3)
            score_block(tile, width, logs + g * width, 3, scores + g * EM_TILE);
        else if (block == 2)
            score_block(tile, width, logs + g * width, 2, scores + g * EM_TILE);
        else
            score_block(tile, width, logs + g * width, 1, scores + g * EM_TILE);
    }
}

/* e^x for x <= 0, to a relative 1e-11, as 2^n * e^r with |r| <= ln(2) / 2 and Taylor's series for e^r. */
AVX2_INLINE __m256d exp_or_zero(__m256d x)
{
    static const double terms[] = {1.0 / 362880, 1.0 / 40320, 1.0 / 5040, 1.0 / 720, 1.0 / 120,
                                   1.0 / 24,     1.0 / 6,     1.0 / 2,    1,         1};
    /* Adding this rounds to a whole number, which is left in the low bits. */
    const __m256d rounder = _mm256_set1_pd(0x1.8p52);
    __m256d rounded = _mm256_fmadd_pd(x, _mm256_set1_pd(M_LOG2E), rounder);
    __m256d r = _mm256_fnmadd_pd(_mm256_sub_pd(rounded, rounder), _mm256_set1_pd(M_LN2), x);
    __m256d series = _mm256_set1_pd(terms[0]);
    UNROLLED
    for (size_t i = 1; i < LENGTH(terms); i++)
        series = _mm256_fmadd_pd(series, r, _mm256_set1_pd(terms[i]));
    __m256i exponent = _mm256_slli_epi64(_mm256_castpd_si256(rounded), 52);
    __m256d power = _mm256_castsi256_pd(_mm256_add_epi64(_mm256_castpd_si256(series), exponent));
    return _mm256_and_pd(power, _mm256_cmp_pd(x, _mm256_set1_pd(EM_NEGLIGIBLE), _CMP_GT_OQ));
}

AVX2 static double share(double *scores, size_t groups)
{
    enum { VECTORS = EM_TILE / LANES };
    __m256d top[VECTORS], total[VECTORS], tops = _mm256_setzero_pd(), product = _mm256_set1_pd(1);
    for (size_t v = 0; v < VECTORS; v++) {
        top[v] = _mm256_loadu_pd(scores + v * LANES);
        for (size_t g = 1; g < groups; g++)
            top[v] = _mm256_max_pd(top[v], _mm256_loadu_pd(scores + g * EM_TILE + v * LANES));
        tops = _mm256_add_pd(tops, top[v]);
        total[v] = _mm256_setzero_pd();
    }
    for (size_t g = 0; g < groups; g++) {
        for (size_t v = 0; v < VECTORS; v++) {
            double *at = scores + g * EM_TILE + v * LANES;
            __m256d odds = exp_or_zero(_mm256_sub_pd(_mm256_loadu_pd(at), top[v]));
            _mm256_storeu_pd(at, odds);
            total[v] = _mm256_add_pd(total[v], odds);
        }
    }
    for (size_t v = 0; v < VECTORS; v++) {
        product = _mm256_mul_pd(product, total[v]);
        __m256d scale = _mm256_div_pd(_mm256_set1_pd(1), total[v]);
        for (size_t g = 0; g < groups; g++) {
            double *at = scores + g * EM_TILE + v * LANES;
            _mm256_storeu_pd(at, _mm256_mul_pd(_mm256_loadu_pd(at), scale));
        }
    }
    /* Each total is between 1 and `groups`, so their product is finite and one log serves the tile. */
    return tops[0] + tops[1] + tops[2] + tops[3] + log(product[0] * product[1] * product[2] * product[3]);
}

/* Lane i of the result is the sum of the lanes of v[i]. */
AVX2_INLINE __m256d sum_each(const __m256d v[LANES])
{
    __m256d low = _mm256_add_pd(_mm256_unpacklo_pd(v[0], v[1]), _mm256_unpackhi_pd(v[0], v[1]));
    __m256d high = _mm256_add_pd(_mm256_unpacklo_pd(v[2], v[3]), _mm256_unpackhi_pd(v[2], v[3]));
    return _mm256_add_pd(_mm256_blend_pd(low, high, 0xc), _mm256_permute2f128_pd(low, high, 0x21));
}

AVX2_INLINE void add_block(const double *tile, size_t width, const double *shares, size_t groups,
                           double *sums)
{
    for (size_t c = 0; c < width; c += EM_WIDTH_STEP) {
        __m256d sum[BLOCK_GROUPS][EM_WIDTH_STEP] = {0};
        for (size_t row = 0; row < EM_TILE; row += LANES) {
            UNROLLED
            for (size_t j = 0; j < EM_WIDTH_STEP; j++) {
                __m256d counts = _mm256_loadu_pd(tile + (c + j) * EM_TILE + row);
                UNROLLED
                for (size_t g = 0; g < groups; g++)
                    sum[g][j] =
                        _mm256_fmadd_pd(_mm256_loadu_pd(shares + g * EM_TILE + row), counts, sum[g][j]);
            }
        }
        UNROLLED
        for (size_t g = 0; g < groups; g++) {
            double *at = sums + g * width + c;
            _mm256_storeu_pd(at, _mm256_add_pd(_mm256_loadu_pd(at), sum_each(sum[g])));
        }
    }
}

AVX2 static void add(const double *tile, size_t width, const double *shares, size_t groups, double *sums)
{
    for (size_t g = 0, block; g < groups; g += block) {
        block = next_block(groups - g);
        if (block == 3)
            add_block(tile, width, shares + g * EM_TILE, 3, sums + g * width);
        else if (block == 2)
            add_block(tile, width, shares + g * EM_TILE, 2, sums + g * width);
        else
            add_block(tile, width, shares + g * EM_TILE, 1, sums + g * width);
    }
}

const struct em_kernel *em_kernel_avx2(void)
{
    static const struct em_kernel kernel = {.name = "avx2", .score = score, .share = share, .add = add};
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") ? &kernel : NULL;
}

#else

const struct em_kernel *em_kernel_avx2(void)
{
    return NULL;
}

#endif
