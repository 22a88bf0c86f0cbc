/* ogive-sim cluster: the gateway's EM on a file of counts, for every number of groups up to a limit. */
#include <math.h>
#include <stdio.h>

#include "common/api/json.h"
#include "common/method/group/mixture.h"
#include "common/os/args.h"
#include "common/os/clock.h"
#include "common/os/csv.h"
#include "common/os/table.h"
#include "sim/commands.h"

struct sweep {
    struct mixture *mixture;
    const char *kernel;
    uint32_t *labels;
    size_t rows;
    double seconds;
};

static int parse_kernel(const char *text, void *out, struct error *err)
{
    const struct em_kernel **kernel = out;
    if (text_equal(text, "auto"))
        *kernel = em_kernel_fastest();
    else if (text_equal(text, "avx2"))
        *kernel = em_kernel_avx2();
    else if (text_equal(text, "portable"))
        *kernel = em_kernel_portable();
    else
        return error_set(err, "'%s' is not auto, avx2 or portable", text);
    return *kernel ? 0 : error_set(err, "this processor lacks AVX2 or FMA; use portable");
}

static int parse_max_groups(const char *text, void *out, struct error *err)
{
    if (parse_count(text, out, err) < 0)
        return -1;
    return *(uint32_t *)out <= MIXTURE_GROUPS_MAX ? 0 : error_set(err, "the most is %d", MIXTURE_GROUPS_MAX);
}

static int check_counts(const char *path, const struct csv_matrix *m, struct error *err)
{
    for (size_t i = 0; i < m->n_rows * m->n_columns; i++) {
        double x = m->values[i];
        if (x < 0 || x > COUNT_MAX || x != floor(x))
            return error_set(err, "%s:%zu: column %zu: %.15g is not a count, a whole number from 0 to %g",
                             path, m->lines[i / m->n_columns], i % m->n_columns + 1, x, COUNT_MAX);
    }
    return 0;
}

static struct sweep sweep_run(const struct counts *counts, const struct mixture_options *options)
{
    struct sweep s = {.kernel = options->kernel->name, .rows = counts->rows};
    double started = clock_seconds(CLOCK_MONOTONIC);
    s.mixture = mixture_create(counts, options);
    s.labels = alloc_array(s.rows, sizeof *s.labels);
    mixture_labels(s.mixture, mixture_best(s.mixture), s.labels);
    s.seconds = clock_seconds(CLOCK_MONOTONIC) - started;
    return s;
}

static json_t *json_of_size(struct mixture *m, size_t groups)
{
    struct mixture_score score = mixture_score(m, groups);
    return json_pack("{sI so so}", "groups", (json_int_t)groups, "log_likelihood",
                     json_figure(score.log_likelihood), "bic", json_figure(score.bic));
}

static void print_json(const struct sweep *s)
{
    json_t *labels = json_array(), *sizes = json_array();
    for (size_t i = 0; i < s->rows; i++)
        json_array_append_new(labels, json_integer(s->labels[i] + 1));
    for (size_t groups = 1; groups <= mixture_most(s->mixture); groups++)
        json_array_append_new(sizes, json_of_size(s->mixture, groups));
    json_t *result = json_of_size(s->mixture, mixture_best(s->mixture));
    json_object_update_new(result, json_pack("{so sf ss so}", "labels", labels, "seconds", s->seconds,
                                             "kernel", s->kernel, "sweep", sizes));
    json_print(result);
}

static void print_sizes(struct mixture *m)
{
    struct table t = table_start(">GROUPS >LOG-LIKELIHOOD >BIC >ABOVE-BEST");
    double best = mixture_score(m, mixture_best(m)).bic;
    for (size_t groups = 1; groups <= mixture_most(m); groups++) {
        struct mixture_score score = mixture_score(m, groups);
        table_add(&t, "%zu", groups);
        table_add(&t, "%.2f", score.log_likelihood);
        table_add(&t, "%.2f", score.bic);
        if (groups == mixture_best(m)) {
            table_add(&t, "best");
            table_colour(&t, COLOUR_GOOD);
        } else {
            table_add(&t, "%.2f", score.bic - best);
        }
    }
    table_print(&t);
}

static void print_text(const struct sweep *s)
{
    print_sizes(s->mixture);
    size_t groups = mixture_best(s->mixture), members[MIXTURE_GROUPS_MAX] = {0};
    for (size_t i = 0; i < s->rows; i++)
        members[s->labels[i]]++;
    printf("\n%zu row%s in %zu group%s:", s->rows, plural(s->rows), groups, plural(groups));
    for (size_t g = 0; g < groups; g++)
        printf(" %zu", members[g]);
    printf("\n%.1f ms with the %s kernel; --json gives each row's group.\n", s->seconds * 1000, s->kernel);
}

int cmd_cluster(int argc, char **argv)
{
    static const struct usage usage = {
        .command = "ogive-sim cluster",
        .summary =
            "Fits mixtures of multinomials to rows of counts by EM, and chooses the number of groups by BIC.",
        .examples = "  ogive-sim cluster counts.csv --max-groups 12 --json\n",
    };
    const char *path = NULL;
    uint32_t max_groups = 0;
    bool json = false;
    struct mixture_options fit = {0};
    const struct option options[] = {
        {"COUNTS.csv", .parse = parse_text, .out = &path, .required = true,
         .help = "A row for each host and a column for each level; a header is optional"},
        {"--max-groups", "N", parse_max_groups, &max_groups, .help = "Try up to this many groups",
         .fallback = "12"},
        {"--seed", "N", parse_u64, &fit.seed, .help = "Fixes the result", .fallback = "1"},
        {"--kernel", "NAME", parse_kernel, &fit.kernel, .help = "auto, avx2 or portable", .fallback = "auto"},
        {"--json", .out = &json, .help = "Print JSON, with each row's group, from 1"},
        {0},
    };
    args_take(&usage, options, argc, argv);
    fit.max_groups = max_groups;

    struct error err;
    SCOPED(csv_matrix_free) struct csv_matrix matrix = {0};
    if (csv_read_matrix(path, &matrix, &err) < 0 || check_counts(path, &matrix, &err) < 0)
        return complain(STATUS_USAGE, "%s", err.text);
    struct sweep sweep = sweep_run(&(struct counts){matrix.values, matrix.n_rows, matrix.n_columns}, &fit);
    (json ? print_json : print_text)(&sweep);
    mixture_destroy(sweep.mixture);
    free(sweep.labels);
    return STATUS_DONE;
}
