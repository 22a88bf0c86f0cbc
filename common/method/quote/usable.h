/* usable.h: how many cores tasks of one kind would have kept busy on a host, hour by hour, and what a pool of
 * such hosts will keep busy in the week to come. */
#pragma once

#include "common/method/quote/admit.h"
#include "common/model/eta.h"

struct task_kind {
    struct demand demand; /* Of its first lease. */
    int64_t run_ms;
    double most; /* How many of them the host's GPUs hold, or INFINITY. */
};

/* The millicores that so many tasks count as, as fit in `room`. */
double usable_in(const struct task_kind *k, struct amounts room);
/* Fills `past`, oldest first, and returns how many hours it has. It uses the admission's quoter on earlier
 * moments, so that must be a new one. */
size_t usable_past(const struct admission *a, const struct task_kind *k, float past[PAST_HOURS]);

/* Hosts added up. Zero is empty. */
struct usable_sum {
    float past[PAST_HOURS], taken[COMING_HOURS]; /* The latest hour of the past is the last. */
    struct usable usable;
};

void usable_sum_add(struct usable_sum *sum, const struct usable *more);
/* For a sample that stands for so many times its size. */
void usable_sum_scale(struct usable_sum *sum, double factor);
/* It borrows from the sum. */
struct usable usable_sum_view(const struct usable_sum *sum);

/* Cores for each hour from now, net of what is taken. The sure ones add up to a total that holds at 95%. */
struct pool_forecast {
    double likely[COMING_HOURS], sure[COMING_HOURS];
    double now;
    double speed, least_speed;
};

void usable_forecast(const struct usable *pool, struct pool_forecast *out);
