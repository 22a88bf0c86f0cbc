#include "client/slurm/words.h"

#include <inttypes.h>
#include <string.h>

static argument_list words_of(const char *fixed)
{
    argument_list words = {0};
    for (size_t n; (n = strcspn(fixed, " ")); fixed += n + (fixed[n] == ' '))
        arguments_add(&words, "%.*s", (int)n, fixed);
    return words;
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

argument_list slurm_run_words(const struct slurm_job *job)
{
    /* Without --disable-status, srun keeps the first Ctrl-C to itself. */
    argument_list words = words_of("srun --disable-status");
    const uint64_t *amounts = job->demand.amounts.of;
    arguments_add(&words, "--job-name=%s", job->name);
    arguments_add(&words, "--nodelist=%s", job->nodes);
    add_one_task_each(&words, job);
    arguments_add(&words, "--cpus-per-task=%" PRIu64, GREATER((amounts[RESOURCE_CPU] + 999) / 1000, 1));
    if (amounts[RESOURCE_MEMORY] && job->declares_memory)
        arguments_add(&words, "--mem=%" PRIu64 "M", (amounts[RESOURCE_MEMORY] + MIB - 1) / MIB);
    if (job->demand.gpus)
        arguments_add(&words, "--gres=gpu:%u", job->demand.gpus);
    if (job->limit_ms)
        arguments_add(&words, "--time=%" PRId64, (job->limit_ms + MINUTE_MS - 1) / MINUTE_MS);
    if (job->workdir.size)
        arguments_add(&words, "--chdir=%.*s", (int)job->workdir.size, (const char *)job->workdir.data);
    VEC_EACH (option, job->options)
        arguments_add(&words, "%s", *option);
    arguments_add(&words, "--");
    add_command(&words, job);
    return words;
}

argument_list slurm_memory_words(const struct slurm_job *job)
{
    argument_list words = words_of("sinfo --noheader --all --Node --format=%m");
    arguments_add(&words, "--nodes=%s", job->nodes);
    return words;
}

bool slurm_declares_memory(const char *answer)
{
    return strncmp(answer, "1\n", 2) != 0 && !strstr(answer, "\n1\n");
}

argument_list slurm_find_words(const struct slurm_job *job)
{
    argument_list words = words_of("squeue --noheader --all --me --states=RUNNING --format=%A");
    arguments_add(&words, "--name=%s", job->name);
    return words;
}

static const char *next_line(const char *line)
{
    return line + strcspn(line, "\n") + (strchr(line, '\n') != NULL);
}

uint32_t slurm_running_job(const char *answer)
{
    uint32_t number;
    struct error err;
    for (const char *line = answer; *line; line = next_line(line))
        if (parse_count(phrase_of("%.*s", (int)strcspn(line, "\n"), line).text, &number, &err) == 0)
            return number;
    return 0;
}

argument_list slurm_cgroup_words(const struct slurm_job *job, uint32_t number)
{
    argument_list words = words_of("srun --overlap --label --quiet --input=none --chdir=/ --gres=none "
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
    argument_list words = words_of("scancel");
    arguments_add(&words, "--signal=%d", signal);
    arguments_add(&words, "%u", number);
    return words;
}
