#include "sim/queue/swf.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "common/base/quantity.h"
#include "common/os/text_file.h"

#define SWF_BYTES_MAX GIB
#define SPACE " \t"

/* The fields that are read, counted from 0. */
enum { NUMBER, SUBMITTED, RAN = 3, PROCESSORS, ASKED = 8, USER = 11, FIELDS_READ, FIELDS = 18 };

static const double value_max = 1e12;

/* Leaves `out` alone unless the comment is that header. */
static void read_header(const char *comment, const char *name, int64_t *out)
{
    comment += strspn(comment, ";" SPACE);
    if (strncasecmp(comment, name, strlen(name)) != 0)
        return;
    comment += strlen(name) + strspn(comment + strlen(name), SPACE);
    if (*comment == ':')
        *out = strtoll(comment + 1, NULL, 10);
}

static int read_job(char *line, size_t line_number, struct swf_log *log, struct error *err)
{
    int64_t f[FIELDS_READ] = {0};
    size_t n = 0;
    line[strcspn(line, ";")] = '\0';
    for (char *rest, *word = strtok_r(line, SPACE, &rest); word; word = strtok_r(NULL, SPACE, &rest), n++) {
        char *end;
        double value = strtod(word, &end);
        if (n >= FIELDS_READ)
            continue;
        if (*end || !(fabs(value) <= value_max)) {
            text_make_plain(word);
            return error_set(
                err, "field %zu, '%.40s', is not a number up to %g; a job has %d numbers between spaces",
                n + 1, word, value_max, FIELDS);
        }
        f[n] = (int64_t)value;
    }
    if (n < FIELDS_READ)
        return error_set(err, "it has %zu of a job's %d fields", n, FIELDS);
    if (f[RAN] > 0 && f[PROCESSORS] > 0)
        VEC_PUSH(&log->jobs, (struct swf_job){f[NUMBER], f[USER], f[PROCESSORS], f[SUBMITTED],
                                              GREATER(f[ASKED], f[RAN]), f[RAN], line_number});
    return 0;
}

static int by_number(const void *left, const void *right)
{
    const struct swf_job *a = left, *b = right;
    return a->number != b->number ? COMPARE(a->number, b->number) : COMPARE(a->line, b->line);
}

static int by_submission(const void *left, const void *right)
{
    const struct swf_job *a = left, *b = right;
    return a->submitted_s != b->submitted_s ? COMPARE(a->submitted_s, b->submitted_s)
                                            : COMPARE(a->line, b->line);
}

static int check_jobs(const char *path, struct swf_log *log, struct error *err)
{
    if (!log->jobs.n)
        return error_set(err, "%s has no job with a run time and processors", path);
    if (log->processors <= 0)
        return error_set(err, "%s has no '; MaxProcs: N' line; give the machine's size with --processors",
                         path);
    VEC_SORT(&log->jobs, by_number);
    double work_s = 0;
    VEC_EACH (job, &log->jobs) {
        if (job->processors > log->processors)
            return error_set(err,
                             "%s:%zu: the job needs %" PRId64 " processors of %" PRId64 "; see --processors",
                             path, job->line, job->processors, log->processors);
        if (job > log->jobs.items && job[-1].number == job->number)
            return error_set(err, "%s:%zu: job %" PRId64 " is on line %zu too", path, job->line, job->number,
                             job[-1].line);
        if ((work_s += (double)job->ran_s) > value_max * 10)
            return error_set(err, "%s:%zu: the run times add up to over %g seconds", path, job->line,
                             value_max * 10);
    }
    VEC_SORT(&log->jobs, by_submission);
    return 0;
}

int swf_read(const char *path, int64_t processors, struct swf_log *out, struct error *err)
{
    SCOPED(buf_free) struct buf text = {0};
    *out = (struct swf_log){0};
    if (text_file_read(path, SWF_BYTES_MAX, &text, err) < 0)
        return -1;
    int64_t nodes = 0;
    size_t number = 0;
    for (char *rest = text.data, *line; (line = strsep(&rest, "\n"));) {
        number++;
        line += strspn(line, SPACE);
        if (*line == ';') {
            read_header(line, "MaxProcs", &out->processors);
            read_header(line, "MaxNodes", &nodes);
        } else if (*line && read_job(line, number, out, err) < 0) {
            return error_wrap(err, "%s:%zu", path, number);
        }
    }
    out->processors = processors ? processors : out->processors > 0 ? out->processors : nodes;
    return check_jobs(path, out, err);
}
