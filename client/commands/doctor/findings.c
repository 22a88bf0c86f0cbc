#include "client/commands/doctor/findings.h"

#include <stdarg.h>
#include <stdio.h>

#include "common/api/json.h"
#include "common/os/table.h"

static const char *const grade_names[] = {"ok", "skipped", "warning", "failed"};

static void add(struct findings *f, struct finding one, const char *format, va_list args)
    __attribute__((format(printf, 3, 0)));

static void add(struct findings *f, struct finding one, const char *format, va_list args)
{
    char text[2048];
    vsnprintf(text, sizeof text, format, args);
    one.subject = f->subject;
    text_make_plain(one.text = alloc_string(text));
    if (one.advice)
        text_make_plain(one.advice);
    VEC_PUSH(&f->list, one);
}

void found_well(struct findings *f, const char *check, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    add(f, (struct finding){.check = check}, format, args);
    va_end(args);
}

void found_trouble(struct findings *f, const char *check, enum grade grade, const char *advice,
                   const char *format, ...)
{
    va_list args;
    va_start(args, format);
    add(f, (struct finding){.check = check, .grade = grade, .advice = alloc_string(advice)}, format, args);
    va_end(args);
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
