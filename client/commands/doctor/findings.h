/* findings.h: what `ogive doctor` has found, each with what to do about it. */
#pragma once

#include "common/base/text.h"
#include "common/base/vec.h"

enum grade { GRADE_OK, GRADE_SKIPPED, GRADE_WARNING, GRADE_FAILED };

struct finding {
    const char *subject, *check;
    enum grade grade;
    char *text, *advice; /* The advice is NULL when all is well. */
};

struct findings {
    VEC(struct finding) list;
    const char *subject; /* Of those added next: "client", or a daemon. */
};

#define found_well(f, check, ...) found_trouble(f, check, GRADE_OK, NULL, __VA_ARGS__)
void found_trouble(struct findings *f, const char *check, enum grade grade, const char *advice,
                   const char *format, ...) PRINTF_LIKE(5);

/* Prints and frees them. Returns the exit status. */
int findings_report(struct findings *f, bool json);
