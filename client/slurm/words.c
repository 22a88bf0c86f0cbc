#include "client/slurm/words.h"

#include <inttypes.h>
#include <string.h>

uint64_t slurm_cpus(const struct demand *d)
{
    return GREATER((d->amounts.of[RESOURCE_CPU] + 999) / 1000, 1);
}

uint64_t slurm_mib(const struct demand *d)
{
    return (d->amounts.of[RESOURCE_MEMORY] + MIB - 1) / MIB;
}

static void add_one_task_each(argument_list *words, const struct slurm_job *job)
{
    arguments_add(words, "--nodes=%zu", job->n_nodes);
    arguments_add(words, "--ntasks=%zu", job->n_nodes);
    arguments_add(words, "--ntasks-per-node=1");
}

/* Whether srun, and not only the job, would act on NAME=VALUE. */
static bool steers_srun(struct bytes pair)
{
    static const char *const starts[] = {"SLURM", "SRUN_", "PATH=", "LD_"};
    for (size_t i = 0; i < LENGTH(starts); i++)
        if (pair.size >= strlen(starts[i]) && memcmp(pair.data, starts[i], strlen(starts[i])) == 0)
            return true;
    return false;
}

argument_list slurm_run_variables(const struct slurm_job *job)
{
    argument_list variables = {0};
    for (size_t i = 0; i < job->n_environment; i++) {
        struct bytes pair = job->environment[i];
        struct phrase carrier = steers_srun(pair) ? phrase_of("OGIVE_ENV_%zu=", i) : (struct phrase){""};
        arguments_add(&variables, "%s%.*s", carrier.text, (int)pair.size, (const char *)pair.data);
    }
    return variables;
}

/* In the syntax of `env -S`. */
static void add_quoted(struct buf *line, struct bytes word)
{
    buf_printf(line, " '");
    for (size_t i = 0; i < word.size; i++) {
        buf_append(line, "\\", word.data[i] == '\'' || word.data[i] == '\\');
        buf_append(line, word.data + i, 1);
    }
    buf_printf(line, "'");
}

/* srun starts another job at a word that is only a colon, even after "--", and has no way to quote one. So
 * the words up to the last colon travel as one, which `env -S` splits on the node. It also sets the variables
 * that were kept from srun, whose values stay out of the command line. */
static void add_command(argument_list *words, const struct slurm_job *job)
{
    size_t joined = 0;
    for (size_t i = 0; i < job->n_arguments; i++)
        if (job->arguments[i].size == 1 && job->arguments[i].data[0] == ':')
            joined = i + 1;
    SCOPED(buf_free) struct buf line = {0};
    for (size_t i = 0; i < job->n_environment; i++)
        if (steers_srun(job->environment[i]))
            buf_printf(&line, " ${OGIVE_ENV_%zu}", i);
    if (line.size || joined) {
        /* env would take such a program for a variable. */
        if (job->n_arguments && job->arguments->size &&
            memchr(job->arguments->data, '=', job->arguments->size))
            buf_printf(&line, " /usr/bin/nice -n 0 --");
        for (size_t i = 0; i < joined; i++)
            add_quoted(&line, job->arguments[i]);
        arguments_add(words, "/usr/bin/env");
        arguments_add(words, "-S--%s", buf_text(&line));
    }
    for (const struct bytes *a = job->arguments + joined; a < job->arguments + job->n_arguments; a++)
        arguments_add(words, "%.*s", (int)a->size, a->size ? (const char *)a->data : "");
}

static void add_request(argument_list *words, const struct slurm_job *job)
{
    arguments_add(words, "--job-name=%s", job->name);
    if (job->nodes)
        arguments_add(words, "--nodelist=%s", job->nodes);
    add_one_task_each(words, job);
    arguments_add(words, "--cpus-per-task=%" PRIu64, slurm_cpus(&job->demand));
    if (slurm_mib(&job->demand) && job->declares_memory)
        arguments_add(words, "--mem=%" PRIu64 "M", slurm_mib(&job->demand));
    if (job->demand.gpus)
        arguments_add(words, "--gres=gpu:%u", job->demand.gpus);
    if (job->limit_ms)
        arguments_add(words, "--time=%" PRId64, (job->limit_ms + MINUTE_MS - 1) / MINUTE_MS);
    if (job->workdir.size)
        arguments_add(words, "--chdir=%.*s", (int)job->workdir.size, (const char *)job->workdir.data);
}

argument_list slurm_run_words(const struct slurm_job *job)
{
    /* Without --disable-status, srun keeps the first Ctrl-C to itself. */
    argument_list words = arguments_of("srun --disable-status");
    add_request(&words, job);
    VEC_EACH (option, job->options)
        arguments_add(&words, "%s", *option);
    arguments_add(&words, "--");
    add_command(&words, job);
    return words;
}

/* What follows `start` in the text, or NULL if it starts otherwise. */
static const char *after(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0 ? text + strlen(start) : NULL;
}

argument_list slurm_trial_words(const struct slurm_job *job, const char *excluded)
{
    argument_list words = arguments_of("srun --test-only");
    add_request(&words, job);
    const char *own = "";
    VEC_EACH (option, job->options) {
        const char *nodes = after(*option, after(*option, "-x") ? "-x" : "--exclude=");
        if (nodes)
            own = nodes;
        else if (!text_equal(*option, "--quiet") && !text_equal(*option, "-Q")) /* They hide the answer. */
            arguments_add(&words, "%s", *option);
    }
    /* srun goes by the last --exclude alone. */
    if (own[0] || excluded[0])
        arguments_add(&words, "--exclude=%s%s%s", own, own[0] && excluded[0] ? "," : "", excluded);
    arguments_add(&words, "--");
    arguments_add(&words, "true");
    return words;
}

static const char *next_line(const char *line)
{
    return line + strcspn(line, "\n") + (strchr(line, '\n') != NULL);
}

int slurm_complaint(const char *command, const char *answer, struct error *err)
{
    SCOPED(buf_free) struct buf said = {0};
    for (const char *line = answer; *line; line = next_line(line)) {
        const char *words = after(line, phrase_of("%s: ", command).text);
        words = words ? words : line;
        buf_separate(&said, "; ");
        buf_append(&said, words, strcspn(words, "\n"));
    }
    error_format(err, "%s says: %s", command, said.size ? said.data : "nothing");
    text_make_plain(err->text);
    return -1;
}

argument_list slurm_find_words(const struct slurm_job *job)
{
    argument_list words =
        arguments_of("squeue --noheader --all --me --states=PENDING,RUNNING --format=%A|%T|%r");
    arguments_add(&words, "--name=%s", job->name);
    return words;
}

struct slurm_progress slurm_progress_read(const char *answer)
{
    struct slurm_progress found = {0};
    for (const char *line = answer; *line && !found.number; line = next_line(line)) {
        char *rest;
        uint32_t number = (uint32_t)strtoul(line, &rest, 10);
        const char *reason = after(rest, "|PENDING|");
        if (reason)
            found =
                (struct slurm_progress){number, true, phrase_of("%.*s", (int)strcspn(reason, "\n"), reason)};
        else if (after(rest, "|RUNNING|"))
            found.number = number;
    }
    text_make_plain(found.reason.text);
    return found;
}

/* A job that Slurm has yet to look at, or that is behind another, may start at the next pass of its
 * scheduler. By default those are at most a minute apart. */
int64_t slurm_patience_ms(const char *reason)
{
    bool awaits_pass = text_equal(reason, "None") || text_equal(reason, "Priority") ||
                       text_equal(reason, "SchedDefer") || text_equal(reason, "Prolog");
    return (awaits_pass ? 70 : 5) * SECOND_MS;
}

argument_list slurm_withdraw_words(uint32_t number)
{
    argument_list words = arguments_of("scancel --state=PENDING");
    arguments_add(&words, "%u", number);
    return words;
}

argument_list slurm_cgroup_words(const struct slurm_job *job, uint32_t number)
{
    argument_list words = arguments_of("srun --overlap --label --quiet --input=none --chdir=/ --gres=none "
                                       "--cpus-per-task=1 --job-name=ogive-cgroup");
    arguments_add(&words, "--jobid=%u", number);
    add_one_task_each(&words, job);
    arguments_add(&words, "cat");
    arguments_add(&words, "/proc/self/cgroup");
    return words;
}

/* Of a line such as "3: 0::/system.slice/slurmstepd.scope/job_7/step_1/user/task_0". Cuts the line, and
 * returns the job's path, or NULL if the line has none that meters CPU. */
static const char *job_path(char *line, unsigned long *task)
{
    char *rest;
    *task = strtoul(line, &rest, 10);
    char *controllers = rest != line && *rest == ':' ? strchr(rest + 1, ':') : NULL;
    char *path = controllers ? strchr(controllers + 1, ':') : NULL,
         *step = path ? strstr(path, "/step_") : NULL;
    if (!step)
        return NULL;
    *path = *step = '\0';
    return !controllers[1] || strstr(controllers, "cpuacct") ? path + 1 : NULL;
}

int slurm_job_cgroup(const char *answer, size_t n_nodes, char cgroup[CGROUP_SIZE], struct error *err)
{
    SCOPED_FREE char *lines = alloc_string(answer);
    char *place = NULL;
    SCOPED_FREE bool *heard = alloc_array(n_nodes, sizeof *heard);
    size_t n_heard = 0;
    int result = 0;
    for (char *line = strtok_r(lines, "\n", &place); line && !result; line = strtok_r(NULL, "\n", &place)) {
        unsigned long task;
        const char *path = job_path(line, &task);
        if (!path || task >= n_nodes || heard[task])
            continue;
        heard[task] = true;
        result = cgroup_check(path, err);
        if (!result && n_heard++ && !text_equal(path, cgroup))
            result = error_set(err, "its cgroup has different paths on its hosts, such as %.150s and %.150s",
                               cgroup, path);
        text_copy(cgroup, CGROUP_SIZE, path);
    }
    if (!result && n_heard < n_nodes)
        result = error_set(err,
                           "Slurm gives it no cgroup that meters CPU%s (see task/cgroup and "
                           "jobacct_gather/cgroup in slurm.conf)",
                           n_heard ? " on some of its hosts" : "");
    return result;
}

argument_list slurm_signal_words(uint32_t number, int signal)
{
    argument_list words = arguments_of("scancel");
    arguments_add(&words, "--signal=%d", signal);
    arguments_add(&words, "%u", number);
    return words;
}
