#include "common/model/indexes.h"

#include <string.h>

#include "common/base/vec.h"

#define SYNTAX "write N, FIRST-LAST, or a list like 1,3,5-9:2, and perhaps %%N"

enum { INDEXES_TEXT_MAX = 60 };

typedef VEC(uint32_t) index_list;

static uint32_t range_size(const struct index_range *r)
{
    return (r->last - r->first) / r->step + 1;
}

uint32_t job_index(const struct job *j, uint32_t position)
{
    for (size_t i = 0; i < j->queue.n_ranges; i++) {
        const struct index_range *r = &j->queue.ranges[i];
        if (position < range_size(r))
            return r->first + position * r->step;
        position -= range_size(r);
    }
    return j->first_index + position;
}

uint32_t job_position(const struct job *j, uint32_t index)
{
    if (!j->queue.n_ranges)
        return index - j->first_index < job_size(j) ? index - j->first_index : NO_POSITION;
    uint32_t before = 0;
    for (size_t i = 0; i < j->queue.n_ranges; i++) {
        const struct index_range *r = &j->queue.ranges[i];
        if (index >= r->first && index <= r->last && (index - r->first) % r->step == 0)
            return before + (index - r->first) / r->step;
        before += range_size(r);
    }
    return NO_POSITION;
}

int job_check_indexes(const struct job *j, struct error *err)
{
    const struct index_range *ranges = j->queue.ranges;
    uint64_t tasks = 0;
    for (size_t i = 0; i < j->queue.n_ranges; i++) {
        if (!ranges[i].step || ranges[i].last < ranges[i].first ||
            (i && ranges[i].first <= ranges[i - 1].last))
            return error_set(err, "an array's ranges must rise, and must not overlap");
        tasks += range_size(&ranges[i]);
    }
    if (tasks && (tasks != j->array || ranges->first != j->first_index))
        return error_set(err, "an array's ranges do not agree with its size");
    return 0;
}

/* Cuts the text at the mark, and returns what followed it; or NULL. */
static char *split(char *text, char mark)
{
    char *at = strchr(text, mark);
    if (!at)
        return NULL;
    *at = '\0';
    return at + 1;
}

static int parse_number(char *text, uint32_t *out, struct error *err)
{
    text += strspn(text, " ");
    for (size_t end = strlen(text); end && text[end - 1] == ' ';)
        text[--end] = '\0';
    return parse_whole(text, out, err) < 0 ? error_wrap(err, SYNTAX) : 0;
}

static int add_item(char *item, index_list *indexes, struct error *err)
{
    struct phrase typed = phrase_of("%s", item);
    char *step = split(item, ':'), *last = item[0] ? split(item + 1, '-') : NULL;
    struct index_range r = {.step = 1};
    if (parse_number(item, &r.first, err) < 0 || parse_number(last ? last : item, &r.last, err) < 0 ||
        (step && parse_number(step, &r.step, err) < 0))
        return -1;
    if (r.last < r.first || r.last > INT32_MAX)
        return error_set(err, "in '%s', the last index must be from the first to %d", typed.text, INT32_MAX);
    if (!r.step || (step && !last))
        return error_set(err, "in '%s', a step is 1 or more and follows a range, as in 0-10:2", typed.text);
    if (indexes->n + range_size(&r) > ARRAY_MAX)
        return error_set(err, "an array has at most %d tasks", ARRAY_MAX);
    for (uint32_t i = 0; i < range_size(&r); i++)
        VEC_PUSH(indexes, r.first + i * r.step);
    return 0;
}

static int lowest_first(const void *left, const void *right)
{
    return COMPARE(*(const uint32_t *)left, *(const uint32_t *)right);
}

/* An index that is named twice is one task. */
static int take_indexes(index_list *indexes, struct job *j, struct arena *arena, struct error *err)
{
    VEC(struct index_range) ranges = {0};
    VEC_SORT(indexes, lowest_first);
    j->array = 0;
    VEC_EACH (index, indexes) {
        struct index_range *r = ranges.n ? &ranges.items[ranges.n - 1] : NULL;
        if (r && r->last == *index)
            continue;
        if (r && (r->first == r->last || *index - r->last == r->step))
            *r = (struct index_range){r->first, *index, *index - r->last};
        else
            VEC_PUSH(&ranges, (struct index_range){*index, *index, 1});
        j->first_index = j->array++ ? j->first_index : *index;
    }
    bool plain = ranges.n == 1 && ranges.items->step == 1;
    j->queue.n_ranges = plain ? 0 : ranges.n;
    j->queue.ranges = arena_copy(arena, ranges.items, j->queue.n_ranges * sizeof *ranges.items);
    VEC_FREE(&ranges);
    return j->queue.n_ranges <= INDEX_RANGES_MAX
               ? 0
               : error_set(err, "the list has %zu separate ranges, and the limit is %d", j->queue.n_ranges,
                           INDEX_RANGES_MAX);
}

static int parse_list(char *text, struct job *j, struct arena *arena, struct error *err)
{
    index_list indexes = {0};
    int result = 0;
    /* The list may end with a comma, as one that a script has joined often does. */
    for (char *item = text, *next; result == 0 && item && (*item || item == text); item = next) {
        next = split(item, ',');
        result = add_item(item, &indexes, err);
    }
    if (result == 0)
        result = take_indexes(&indexes, j, arena, err);
    VEC_FREE(&indexes);
    return result;
}

static int parse_cut(char *text, struct job *j, struct arena *arena, struct error *err)
{
    char *limit = split(text, '%');
    j->first_index = j->queue.most_running = 0;
    j->queue.n_ranges = 0;
    if (limit && parse_count(limit, &j->queue.most_running, err) < 0)
        return error_wrap(err, "after %% write how many tasks may run at once");
    j->queue.most_running = LESSER(j->queue.most_running, ARRAY_MAX);
    if (text[0] && strpbrk(text + 1, ",-:"))
        return parse_list(text, j, arena, err);
    return parse_count(text, &j->array, err) < 0 ? error_wrap(err, SYNTAX) : 0;
}

int job_parse_indexes(const char *text, struct job *j, struct arena *arena, struct error *err)
{
    char *copy = alloc_string(text);
    int result = parse_cut(copy, j, arena, err);
    free(copy);
    return result;
}

struct phrase indexes_text(const uint32_t *indexes, size_t n)
{
    struct buf text = {0};
    size_t at = 0;
    while (at < n && text.size < INDEXES_TEXT_MAX) {
        size_t end = at + 1;
        while (end < n && indexes[end] == indexes[end - 1] + 1)
            end++;
        buf_separate(&text, ",");
        buf_printf(&text, "%u", indexes[at]);
        if (end - at > 2)
            buf_printf(&text, "-%u", indexes[end - 1]);
        at = end - at > 2 ? end : at + 1;
    }
    struct phrase all = phrase_of("%s%s", buf_text(&text), at < n ? ",..." : "");
    buf_free(&text);
    return all;
}
