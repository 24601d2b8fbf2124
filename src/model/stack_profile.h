/* Any probe as one tree of frames with weights: what flame graphs and exports are made of. */
#ifndef MODEL_STACK_PROFILE_H
#define MODEL_STACK_PROFILE_H

#include "model/weights.h"

struct weighted_node {
    uint32_t parent;
    uint32_t method; /* a place in recording.methods; the type of a weight is a leaf of its own */
    uint64_t self;   /* in the unit */
    double count;    /* as in struct weight, of its own; or its calls */
    bool is_users;
};

/* A part of a node's own value. A node and a slice may have several. */
struct stack_slice {
    uint32_t node, slice;
    uint64_t value;
};

/* Equal parts of time. The first also has all that is earlier, and the last all that is later. */
struct slicing {
    uint64_t start_ns, slice_ns;
    uint32_t count;
};

/* Starts zeroed, but for the first three fields. */
struct stack_profile {
    enum weight_kind kind;
    struct slicing slicing;          /* with a count, `slices` is wanted */
    struct weight_listener listener; /* hears each weight too; calls have none */

    const char *unit; /* as weight_unit; --counts=untimed gives "count" */
    bool estimated;
    bool timed; /* it is known when each thing happened, as it is not for --counts */
    uint64_t whole;
    /* 0 is the root, and no frame; a parent precedes its children. */
    ARRAY(struct weighted_node) nodes;
    ARRAY(struct stack_slice) slices;
};

/* Whether a selected process has that probe. If not, the error names the flag. */
bool stack_profile_possible(enum weight_kind kind, const struct recording *recording,
                            const struct selection *selection, struct error *err);

/* What the kind rests on, for caveats_of_recording. */
unsigned stack_profile_rests_on(enum weight_kind kind);

/* Adds all caveats, those of the recording too. Free the profile even on failure. */
bool stack_profile_build(struct stack_profile *profile, struct recording *recording,
                         const struct selection *selection, struct caveats *caveats,
                         struct error *err);
void stack_profile_free(struct stack_profile *profile);

uint32_t slice_at(struct slicing slicing, uint64_t ns);

/* Tells the part of a weight's value that falls into each slice. The parts add up to it. */
void weight_spread(const struct weight *weight, struct slicing slicing,
                   void (*add)(void *context, uint32_t slice, uint64_t value), void *context);

#endif
