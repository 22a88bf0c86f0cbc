#include "common/method/quote/whole.h"

/* All of it is free whenever any part is, so a quote above zero would do. This leaves a margin, and is below
 * the half that an unproven host quotes. */
enum { ENOUGH = WHOLE_SIZE * 2 / 5 };

bool quote_whole(struct quoter *q, struct series past, const struct demand *d, double confidence)
{
    static const struct error_table no_site;
    struct quote_host host = {.site_edition = 1};
    host.past[WHOLE_TRACK] = past;
    host.size.of[WHOLE_TRACK] = host.now.of[WHOLE_TRACK] = WHOLE_SIZE;
    /* Several divide the shortfall and the risk. */
    struct quote_terms terms = {
        .lead_ms = d->lead_ms, .duration_ms = d->duration_ms, .confidence = 1 - (1 - confidence) / d->gpus};
    terms.availability[WHOLE_TRACK] = 1 - (1 - d->availability) / d->gpus;
    return quoter_quote(q, &host, &no_site, &terms).amounts.of[WHOLE_TRACK] >= ENOUGH;
}
