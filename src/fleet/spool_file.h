/* The bytes of a file in the spool: a head and a body, each with a check of its own. A parcel's
 * head is what its loss would be; a note has an empty body. */
#ifndef FLEET_SPOOL_FILE_H
#define FLEET_SPOOL_FILE_H

#include "fleet/spool.h"

void spool_file_encode(const struct loss *head, const struct buffer *body, struct buffer *out);

/* Fills in the item's `loss` and `why`, and returns false if the head is damaged. `body` borrows
 * the bytes, and has failed if it is damaged. */
bool spool_file_decode(const struct buffer *bytes, struct spooled *item, struct reader *body);

/* As a head has them. */
void spool_file_add_labels(struct buffer *out, const struct labels *labels);

#endif
