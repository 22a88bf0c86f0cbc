/* hardware_type.h: the summed speed and power of some hosts, and their Suitability Index (Giannoutakis et al.
 * 2021, equations 1 to 5 and 9). Plain values. */
#pragma once

#include "common/model/report.h"

enum { HARDWARE_TYPES_MAX = 16 };

/* One host's figures. Those of the host, or of its accelerators, are 0 unless all of them are known. */
struct rating {
    double speed, idle_watts, busy_watts; /* A core's speed; the host's watts, and peak less idle. */
    double gpu_speed, gpu_idle_watts, gpu_busy_watts; /* Of one accelerator. */
};

/* Totals. It counts only cores and accelerators whose figures are known. */
struct totals {
    double cores, cores_free, speed, idle_watts, busy_watts;
    double gpus, gpus_free, gpu_speed, gpu_idle_watts, gpu_busy_watts;
};

/* The hosts of one type at a site or in a region. */
struct hardware_type {
    char name[NAME_SIZE], gpu_type[NAME_SIZE];
    uint32_t hosts;
    struct totals totals;
    double index;
    double most_cores, most_memory; /* The most room on one host, or 0 if that is not known. */
};

struct rating rating_of(const struct inventory *inventory);
/* Whether it has the figures of all that the demand would use. */
bool rating_covers(const struct rating *r, const struct demand *d);
/* The cores that a demand is taken to keep busy: one, if it asks for neither cores nor accelerators. */
double rating_cores(const struct demand *d);
/* Work units a second of the demand on this hardware: the numerator of equation 9. */
double rating_speed(const struct rating *r, const struct demand *d);
/* Equation 9. */
double rating_psi(const struct rating *r, const struct demand *d);

struct totals totals_of(const struct rating *r, uint64_t cpu, uint64_t cpu_free, uint32_t gpus,
                        uint32_t gpus_free);
/* Adds `part` so many times, which may be negative. */
void totals_add(struct totals *sum, const struct totals *part, double times);
/* Equation 3. */
double totals_watts(const struct totals *p);
/* Equation 4: work units a joule. 0 for a totals with no figures. */
double totals_index(const struct totals *p);

/* Of its mean host. */
struct rating hardware_type_rating(const struct hardware_type *t);
/* Whether by its figures and its name it may have a host for the request. */
bool hardware_type_suits(const struct hardware_type *t, const struct request *r);
/* Takes cores and accelerators from what is free, and moves the index by equation 5. */
void hardware_type_pass(struct hardware_type *t, double cores, double gpus);
