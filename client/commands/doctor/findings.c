#include "client/commands/doctor/findings.h"

#include <stdio.h>

#include "common/api/json.h"
#include "common/os/table.h"

static const char *const grade_names[] = {"ok", "skipped", "warning", "failed"};

void found_trouble(struct findings *f, const char *check, enum grade grade, const char *advice,
                   const char *format, ...)
{
    char text[2048];
    FORMAT_ARGUMENTS(text, format);
    text_make_plain(text);
    struct finding one = {f->subject, check, grade, alloc_string(text), advice ? alloc_string(advice) : NULL};
    if (one.advice)
        text_make_plain(one.advice);
    VEC_PUSH(&f->list, one);
}

static void print_json(const struct findings *f, bool well)
{
    json_t *rows = json_array();
    VEC_EACH (one, &f->list)
        json_array_append_new(rows, json_pack("{ss ss ss ss ss?}", "subject", one->subject, "check",
                                              one->check, "state", grade_names[one->grade], "text", one->text,
                                              "advice", one->advice));
    json_print(json_pack("{sb so}", "ok", well, "findings", rows));
}

static void print_text(const struct findings *f, size_t failures, size_t warnings)
{
    static const enum colour colours[] = {COLOUR_GOOD, COLOUR_FAINT, COLOUR_WARN, COLOUR_BAD};
    VEC_EACH (one, &f->list) {
        if (one == f->list.items || !text_equal(one->subject, one[-1].subject))
            printf("%s\n", one->subject);
        print_coloured(colours[one->grade], phrase_of("  %-9s", grade_names[one->grade]).text);
        printf("%-13s%s\n", one->check, one->text);
        if (one->advice)
            printf("%24sTo do: %s\n", "", one->advice);
    }
    printf("\n%zu failure%s, %zu warning%s.\n", failures, plural(failures), warnings, plural(warnings));
}

int findings_report(struct findings *f, bool json)
{
    size_t n[GRADE_FAILED + 1] = {0};
    VEC_EACH (one, &f->list)
        n[one->grade]++;
    if (json)
        print_json(f, !n[GRADE_FAILED]);
    else
        print_text(f, n[GRADE_FAILED], n[GRADE_WARNING]);
    VEC_EACH (one, &f->list) {
        free(one->text);
        free(one->advice);
    }
    VEC_FREE(&f->list);
    return n[GRADE_FAILED] ? STATUS_FAILED : STATUS_DONE;
}
