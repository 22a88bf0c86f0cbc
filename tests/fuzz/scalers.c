/* A saved scaler, with its hash made good, so that its numbers are reached. Whatever is restored still
 * decides inside the bounds. */
#include "common/base/rng.h"
#include "common/method/scaler/scaler.h"
#include "common/method/scaler/serializer.h"
#include "tests/fuzz/target.h"

static void step_a_while(struct scaler *s)
{
    static const struct scaler_goal goal = {2, 20, 500, 1000, 4000, .latency_s = 0.4};
    for (int64_t i = 0; i < 6; i++) {
        struct scaler_observation seen = {i * MINUTE_MS, MINUTE_MS, 20 + (double)i, 0.3, 0.5, 4, 0, 1000};
        struct scaler_decision d = scaler_step(s, &goal, &seen);
        promise(d.replicas >= 2 && d.replicas <= 20 && d.cpu >= 500 && d.cpu <= 4000, "%s", d.reason);
    }
}

static bool run(struct bytes input)
{
    struct buf saved = {0};
    if (input.size)
        buf_append(&saved, input.data, input.size);
    uint64_t hash = hash_bytes(0, buf_text(&saved), saved.size);
    keep_word(&(struct serializer){.out = &saved}, &hash);
    bool accepted = false;
    for (size_t i = 0; !accepted && scaler_method_at(i); i++) {
        struct scaler *s = scaler_create(scaler_method_at(i), 1);
        struct error err;
        accepted = scaler_restore(s, bytes_of(&saved), &err) == 0;
        if (accepted)
            step_a_while(s);
        scaler_destroy(s);
    }
    buf_free(&saved);
    return accepted;
}

static void seed(seed_list *seeds)
{
    for (size_t i = 0; scaler_method_at(i); i++) {
        struct scaler *s = scaler_create(scaler_method_at(i), 1);
        struct buf *saved = seeds_add(seeds);
        step_a_while(s);
        scaler_save(s, saved);
        buf_truncate(saved, saved->size - sizeof(uint64_t));
        scaler_destroy(s);
    }
}

const struct target target_scalers = {"scalers", run, seed, 500};
