/* A time series from CSV. What is read is sound, and its default forecast is finite. */
#include "common/api/host/series_file.h"
#include "common/method/forecast/forecast.h"
#include "tests/fuzz/target.h"
#include "tests/support/scratch.h"

static bool run(struct bytes input)
{
    scratch_bytes("series.csv", input.data, input.size);
    struct readings r;
    struct error err;
    if (series_file_read("series.csv", NULL, NULL, &r, &err) < 0) {
        promise(!r.values && strstr(err.text, "series.csv"), "%s", err.text);
        return false;
    }
    promise(r.n && isfinite(r.values[0]) && isfinite(r.values[r.n - 1]), "it ends in a gap");
    promise(r.step_s > 0 && isfinite(r.last_s), "a step of %g", r.step_s);
    promise(text_is_plain(r.name) && *readings_time_shown(&r, r.n).text && *readings_step_shown(&r).text,
            "it cannot be shown");
    struct curve c = curve_last(readings_curve(&r), 16);
    struct forecast_fit *fit = forecast_fit(&forecaster_ogive, c, 2);
    double ahead[2];
    forecast_predict(fit, &forecaster_ogive, c, 2, ahead);
    promise(isfinite(ahead[0]) && isfinite(ahead[1]), "%g, %g", ahead[0], ahead[1]);
    forecast_fit_free(fit);
    readings_free(&r);
    return true;
}

static void seed(seed_list *seeds)
{
    static const char *const texts[] = {
        "time,value\n1700000000,1\n1700000060,2.5\n1700000120,\n1700000240,-4e2\n1700000300,7%\n",
        "A title\nload;when\n1,5;2026-01-31T11:57:00Z\n2;2026-01-31 12:58:30.5+01:00\nNaN;2026-01-31T12:00\n",
        "date\ttime\tcpu\n1/31/2026\t11:57 AM\t1\n1/31/2026\t12:57 PM\t2\n",
        "3\n1\n4\n1\n5\n9\n2\n6\n5\n3\n5\n8\n9\n7\n9\n",
    };
    seeds_add_texts(seeds, texts, LENGTH(texts));
}

const struct target target_series = {"series", run, seed, 500};
