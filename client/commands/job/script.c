#include "client/commands/job/script.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "client/commands/job/options.h"
#include "client/commands/job/sbatch.h"
#include "common/model/indexes.h"
#include "common/os/file.h"
#include "common/os/text_file.h"

#define SCRIPT_MAX (4 * MIB) /* As Slurm's. */
#define BLANKS " \t"

typedef VEC(char *) text_list;

struct script {
    struct job_options *o;
    const struct option *options;
    char **typed; /* The command line's options. */
    int n_typed;
    const char *path;
    struct buf text;
    struct sbatch slurm;
    script_items own; /* The words of its #OGIVE lines. */
    bool has_slurm_lines;
    size_t srun_line;
};

static char *keep(struct script *s, const char *text)
{
    return arena_copy(&s->o->arena, text, strlen(text) + 1);
}

/* In place, as sbatch does: quotes and backslashes join words, # starts a comment, and nothing is expanded.
 */
static int split(char *line, text_list *words, struct error *err)
{
    for (char *from = line, *to = line; *(from += strspn(from, BLANKS)) && *from != '#'; *to++ = '\0') {
        VEC_PUSH(words, to);
        int quote = '\0';
        for (; *from && (quote || !strchr(BLANKS, *from)); from++)
            if (quote ? *from == quote : *from == '"' || *from == '\'')
                quote = quote ? '\0' : (unsigned char)*from;
            else
                *to++ = *(*from == '\\' && from[1] && quote != '\'' ? ++from : from);
        if (quote)
            return error_set(err, "a %c is not closed", quote);
        from += *from != '\0';
    }
    return 0;
}

static bool starts_with_word(const char *line, const char *word)
{
    return strncmp(line, word, strlen(word)) == 0 && strchr(BLANKS, line[strlen(word)]);
}

static int read_directive(struct script *s, char *line, size_t number, bool is_slurms, struct error *err)
{
    SCOPED(vec_free) text_list words = {0};
    if (split(line + 1, &words, err) < 0)
        return -1;
    s->has_slurm_lines |= is_slurms;
    for (size_t i = 1; !is_slurms && i < words.n; i++)
        VEC_PUSH(&s->own, (struct script_item){keep(s, words.items[i]), number});
    return is_slurms ? sbatch_read_line(&s->slurm, words.n, words.items, number, err) : 0;
}

static int read_lines(struct script *s, struct error *err)
{
    SCOPED_FREE char *copy = alloc_string(buf_text(&s->text));
    bool in_head = true;
    size_t number = 1;
    for (char *rest = copy, *line; (line = strsep(&rest, "\n")); number++) {
        bool is_slurms = starts_with_word(line, "#SBATCH"),
             is_directive = is_slurms || starts_with_word(line, "#OGIVE");
        const char *first = line + strspn(line, BLANKS);
        bool is_meant = strncmp(first, "#SBATCH", 7) == 0 || strncmp(first, "#OGIVE", 6) == 0;
        in_head &= !first[0] || first[0] == '#';
        if (!s->srun_line && starts_with_word(first, "srun"))
            s->srun_line = number;
        if (is_directive && !in_head)
            complain(STATUS_DONE, "%s:%zu: it is ignored, since it comes after the first command", s->path,
                     number);
        else if (is_meant && !is_directive && in_head)
            complain(STATUS_DONE, "%s:%zu: it is ignored, since %s", s->path, number,
                     first != line ? "it is indented" : "no plain space follows its first word");
        else if (is_directive && read_directive(s, line, number, is_slurms, err) < 0)
            return error_wrap(err, "%s:%zu", s->path, number);
    }
    return 0;
}

/* Of --env and --label, only one with the same key counts, and these add up. */
static bool was_typed(const struct script *s, const char *option, const char *value)
{
    size_t length = strcspn(option, "=");
    struct phrase name = phrase_of("%.*s", (int)length, option);
    /* A script needs the files that it names, whatever others are typed. */
    if (option_names_files(name.text))
        return false;
    bool has_keys = text_equal(name.text, "--env") || text_equal(name.text, "--label");
    value = option[length] ? option + length + 1 : value;
    for (int i = 1; i < s->n_typed; i++) {
        const char *word = s->typed[i];
        if (strncmp(word, option, length) != 0 || !strchr("=", word[length]))
            continue;
        const char *theirs = word[length] ? word + length + 1 : i + 1 < s->n_typed ? s->typed[i + 1] : "";
        size_t key = strcspn(theirs, "=");
        if (!has_keys || (value && strcspn(value, "=") == key && strncmp(theirs, value, key) == 0))
            return true;
    }
    return false;
}

static int apply(const struct script *s, const script_items *items, struct error *err)
{
    for (size_t i = 0; i < items->n; i++) {
        const struct script_item *item = &items->items[i];
        bool has_next = i + 1 < items->n && item[1].line == item->line;
        char *words[] = {item->text, has_next ? item[1].text : NULL};
        int taken = has_next && !strchr(words[0], '=') && strncmp(words[1], "--", 2) != 0 ? 2 : 1;
        if (!was_typed(s, words[0], words[1]) &&
            (taken = args_apply(s->options, 1 + has_next, words, err)) < 0)
            return error_wrap(err, "%s:%zu", s->path, item->line);
        i += (size_t)taken - 1;
    }
    return 0;
}

static int set_variable(const struct script *s, const char *key, const char *value, struct error *err)
{
    SCOPED_FREE char *option = alloc_printf("--env=%s=%s", key, value);
    return apply(s, &(script_items){&(struct script_item){option, 1}, .n = 1}, err);
}

/* The host sets those that depend on the run. */
static int set_slurm_variables(const struct script *s, struct error *err)
{
    struct job *job = &s->o->job;
    job->invocation.slurm_variables = true;
    if (job->array &&
        (set_variable(s, "SLURM_ARRAY_TASK_COUNT", phrase_of("%u", job->array).text, err) < 0 ||
         set_variable(s, "SLURM_ARRAY_TASK_MIN", phrase_of("%u", job_index(job, 0)).text, err) < 0 ||
         set_variable(s, "SLURM_ARRAY_TASK_MAX", phrase_of("%u", job_index(job, job->array - 1)).text, err) <
             0))
        return -1;
    return set_variable(s, "SLURM_JOB_NAME", job->queue.name[0] ? job->queue.name : basename(s->path), err);
}

static int apply_all(struct script *s, struct error *err)
{
    if (s->slurm.nodes.value > 1 && !was_typed(s, "--count", NULL))
        return error_set(err,
                         "%s:%zu: --nodes: Ogive cannot honour that: a script gets one host, or with --count "
                         "runs on each of several",
                         s->path, s->slurm.nodes.line);
    if (s->slurm.memory.value && s->slurm.memory_per_cpu.value)
        return error_set(err, "%s:%zu: --mem cannot go with the --mem-per-cpu of line %zu; keep one of them",
                         s->path, s->slurm.memory.line, s->slurm.memory_per_cpu.line);
    sbatch_finish(&s->slurm, (s->o->request.request.demand.amounts.of[RESOURCE_CPU] + 999) / 1000);
    if (apply(s, &s->slurm.options, err) < 0 || apply(s, &s->own, err) < 0)
        return -1;
    VEC_EACH (item, &s->slurm.ignored)
        complain(STATUS_DONE, "%s:%zu: %s", s->path, item->line, item->text);
    if (s->has_slurm_lines && s->srun_line)
        complain(STATUS_DONE,
                 "%s:%zu: srun needs Slurm; without that word, the command runs once on the job's host",
                 s->path, s->srun_line);
    return s->has_slurm_lines ? set_slurm_variables(s, err) : 0;
}

/* An editor's mark and line ends show in the first line. A CR that comes only later may be meant. */
static bool starts_clean(const struct buf *raw, const struct buf *text)
{
    size_t length = LESSER(strcspn(buf_text(text), "\n") + 1, text->size);
    return raw->size >= length && memcmp(buf_text(raw), buf_text(text), length) == 0;
}

bool script_needs_copy(const char *path, bool has_options, struct buf *copy)
{
    SCOPED(buf_free) struct buf raw = {0};
    struct error not_a_script;
    if (text_file_read(path, SCRIPT_MAX, copy, &not_a_script) < 0 ||
        (!has_options && strncmp(buf_text(copy), "#!", 2) != 0) ||
        file_read(path, SCRIPT_MAX, &raw, &not_a_script) < 0)
        return false;
    if (!starts_clean(&raw, copy))
        return true;
    buf_truncate(copy, 0);
    buf_append(copy, raw.data, raw.size);
    return access(path, X_OK) < 0;
}

/* sbatch takes a script by any path, which is never a program of the host. */
static int choose_command(struct script *s, struct error *err)
{
    struct job_options *o = s->o;
    SCOPED(buf_free) struct buf copy = {0};
    bool copies = !o->job.invocation.workdir.size;
    if (!copies && script_needs_copy(s->path, true, &copy))
        return error_set(
            err, "with --workdir the host runs %s itself, so it must be executable and have Unix line ends",
            s->path);
    o->has_script = true;
    SCOPED_FREE char *called =
        copies ? alloc_printf("%s%s", strchr(s->path, '/') ? "" : "./", s->path) : realpath(s->path, NULL);
    o->arguments.items[0] = (struct bytes){(const uint8_t *)keep(s, called ? called : s->path),
                                           strlen(called ? called : s->path)};
    return 0;
}

static void script_free(struct script *s)
{
    buf_free(&s->text);
    sbatch_free(&s->slurm);
    VEC_FREE(&s->own);
}

int script_read(struct job_options *o, const struct option *options, int argc, char **argv, struct error *err)
{
    SCOPED(script_free) struct script s = {o, options, argv, .slurm.arena = &o->arena};
    while (s.n_typed < argc && !text_equal(argv[s.n_typed], "--"))
        s.n_typed++;
    struct stat facts;
    s.path = o->arguments.n ? (const char *)o->arguments.items[0].data : "";
    /* Any other command is left to run as it was given. */
    if (was_typed(&s, "--via", NULL) || stat(s.path, &facts) < 0 || !S_ISREG(facts.st_mode) ||
        text_file_read(s.path, SCRIPT_MAX, &s.text, err) < 0 ||
        (!strstr(buf_text(&s.text), "#SBATCH") && !strstr(buf_text(&s.text), "#OGIVE")))
        return 0;
    if (read_lines(&s, err) < 0)
        return -1;
    if (!s.has_slurm_lines && !s.own.n)
        return 0;
    return apply_all(&s, err) < 0 ? -1 : choose_command(&s, err);
}
