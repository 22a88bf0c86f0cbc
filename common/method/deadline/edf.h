/* edf.h: one host's preemptive earliest-deadline-first schedule. A task runs on all its cores or on none, and
 * only while every ready task with an earlier deadline runs too. Nothing slips past a task that waits, so
 * neither an early end nor more capacity can make any task later. A plain value. */
#pragma once

#include "common/base/base.h"

enum { EDF_TASKS_MAX = 64, EDF_SWITCHES_MAX = 3 * EDF_TASKS_MAX + 1 };

struct edf_task {
    int64_t ready_at, due_at; /* It is ready once its input has come. */
    int64_t left_ms;          /* Of running time. */
    int64_t finished_at;      /* Set when `left_ms` comes to 0. */
    uint64_t cpu, memory;
    size_t tag; /* The caller's. */
};

struct edf {
    int64_t now_at;
    uint64_t capacity; /* Millicores. */
    size_t n;
    struct edf_task tasks[EDF_TASKS_MAX]; /* By deadline; of equals, the first added goes first. */
};

/* Faster than an assignment. */
void edf_copy(struct edf *to, const struct edf *from);
/* There must be room. Returns its index. */
size_t edf_add(struct edf *s, struct edf_task task);
/* With NEVER, it runs until no task can. */
void edf_advance(struct edf *s, int64_t until_at);
void edf_drop_finished(struct edf *s);
/* Whether every task that has work left will meet its deadline. */
bool edf_is_feasible(const struct edf *s);

/* The times at which a task is paused and resumed, in turn, starting with a pause. */
struct timetable {
    size_t n;
    int64_t switch_at[EDF_SWITCHES_MAX];
};

/* A task's timetable holds whatever the others do. It runs until it is ready, to fetch its input. One that
 * has used up its time goes behind all that have not, and from its deadline on behind those like it too. */
void edf_timetable(const struct edf *s, size_t index, struct timetable *out);
