#include "agent/resources/sites.h"

#include "agent/resources/trail.h"
#include "agent/runtime.h"
#include "os/errors.h"
#include "os/memory.h"
#include "os/resources.h"
#include "os/thread.h"

enum {
    WORD = sizeof(void *),
    PAGE_BYTES = 4096, /* the smallest */
    CACHE_BITS = 15,
    WAYS = 4,
    KNOWN_STACK_BITS = 12,
    TRAIL_BITS = 9,
    DEPTH_BITS = 20,
    MAX_STACK_BYTES = 256 << 20,
    MAX_GUESSED_WORDS = 64,
    COPIES_BYTES = OS_STACK_COPIES_BYTES,
    PATIENCE_MS = 200,
};

#define MIX UINT64_C(0x9e3779b97f4a7c15)
#define REPLACED_KEY (UINT64_C(1) << 63)

/* How to leave a frame, in the 32 bits that the cache has for it. */
enum step_kind { STEP_UNKNOWN, STEP_SP, STEP_BP, STEP_REALIGNED, STEP_END, STEP_JIT, STEP_AGENT };

union step {
    struct {
        uint8_t kind : 6, keeps_bp : 1, replaces_caller : 1;
        int8_t bp_words; /* from the top; but see arm64_step */
        int16_t top_words;
    };
    uint32_t bits;
};

struct copy {
    uint32_t site, size;
    struct registers registers;
    uint8_t stack[];
};

/* Hooks fill one while the other is unwound. */
struct copies {
    _Alignas(64) _Atomic uint32_t writers;
    _Atomic size_t used;
    uint8_t *bytes;
    size_t kept; /* from earlier rounds, with their pages in place */
};

/* The caches forget at will, and so need no lock: an entry is part of a hash, and a value. Their
 * memory stays mapped for good, since a hook may outlast the capture. */
static struct tables {
    _Atomic uint64_t steps[1 << CACHE_BITS], sites[2 << CACHE_BITS];
    _Atomic uint64_t known_stacks[1 << KNOWN_STACK_BITS]; /* an end, and the pages readable below */
    struct trail trails[1 << TRAIL_BITS];
    _Atomic uint32_t stack_of_site[1 << SITE_BITS]; /* plus 1 */
    _Alignas(OS_LARGEST_PAGE_BYTES) uint8_t copies[2][COPIES_BYTES];
} * tables;

static struct copies copies[2];
static _Atomic uint32_t filling, last_site;
static _Atomic uint64_t salt;
static uintptr_t agent_bias, runtime_bias;
static os_mutex settling = OS_MUTEX_INIT;

static ALWAYS_INLINE uint32_t recall(_Atomic uint64_t *cache, int bits, int value_bits,
                                     uint64_t hash)
{
    size_t first = hash >> (64 - bits);
    uint64_t tag = hash << bits;
    for (size_t way = 0; way < WAYS; way++) {
        uint64_t entry = atomic_load_explicit(&cache[first ^ way], memory_order_relaxed) ^ tag;
        if (LIKELY(!(entry >> value_bits)))
            return (uint32_t)((entry ^ tag) & ((UINT64_C(1) << value_bits) - 1));
    }
    return 0;
}

static void remember(_Atomic uint64_t *cache, int bits, int value_bits, uint64_t hash,
                     uint32_t value)
{
    size_t first = hash >> (64 - bits), chosen = os_ticks(TICKS_MONOTONIC) / 64 % WAYS;
    for (size_t way = WAYS; way--;)
        chosen = cache[first ^ way] ? chosen : way;
    cache[first ^ chosen] = hash << bits >> value_bits << value_bits | value;
}

/* On arm64 the return address is in the word after the caller's bp, unless the frame `keeps_bp`.
 * The two are near either end of a frame, so `bp_words` counts from its base unless it is negative.
 */
static union step arm64_step(struct unwind_rule rule, union step step)
{
    int32_t from_top = rule.return_offset ? rule.return_offset - WORD : -2 * WORD,
            from_base = rule.top_offset + from_top,
            offset = from_top >= INT8_MIN * WORD ? from_top : from_base;
    step.bp_words = (int8_t)(offset / WORD);
    step.keeps_bp = !rule.bp_offset;
    if (step.top_words * WORD != rule.top_offset || step.bp_words * WORD != offset ||
        (offset < 0 && offset != from_top) || rule.in_link ||
        (rule.bp_offset && rule.bp_offset != from_top))
        step.kind = STEP_END;
    return step;
}

static union step step_of(struct unwind_rule rule)
{
    union step step = {{.bp_words = (int8_t)(rule.bp_offset / WORD),
                        .top_words = (int16_t)(rule.top_offset / WORD)}};
    step.kind = rule.kind == UNWIND_FROM_SP     ? STEP_SP
                : rule.kind == UNWIND_FROM_BP   ? STEP_BP
                : rule.kind == UNWIND_REALIGNED ? STEP_REALIGNED
                                                : STEP_END;
    if (IS_ARM64)
        return arm64_step(rule, step);
    if (step.bp_words * WORD != rule.bp_offset || step.top_words * WORD != rule.top_offset ||
        (rule.return_offset && rule.return_offset != -WORD) || rule.resumes)
        step.kind = STEP_END;
    if (!rule.bp_offset && !rule.bp_at_top)
        step.bp_words = -1; /* the place of the return address stands for none */
    return step;
}

static NOINLINE union step learn_native_step(uintptr_t ip, uint64_t hash)
{
    struct os_quick_rule found;
    if (!os_find_quick_rule(ip - 1, &found))
        return (union step){0};
    union step step = step_of(found.rule);
    if (found.bias == agent_bias && !os_hook_calls_program(ip))
        step.kind = STEP_AGENT;
    else if (os_is_jit_library(found.path))
        step.kind = STEP_JIT;
    remember(tables->steps, CACHE_BITS, 32, hash, step.bits);
    return step;
}

/* Without this proof, a wrong rule or a coroutine's stack could lead the walk to a wild address. */
static NOINLINE uintptr_t prove_stack(uintptr_t sp, uintptr_t end, _Atomic uint64_t *known)
{
    struct os_errors errors = os_errors_save_in_malloc();
    uintptr_t end_page = end / PAGE_BYTES, page = sp / PAGE_BYTES;
    uint64_t entry = *known,
             proven = entry >> DEPTH_BITS == end_page ? entry % (1 << DEPTH_BITS) : 0;
    while (end - sp < MAX_STACK_BYTES && page + proven <= end_page &&
           os_peek(page * PAGE_BYTES, &(uint8_t){0}, 1))
        page++;
    os_errors_restore_in_malloc(errors);
    if (page + proven <= end_page)
        return sp;
    *known = (uint64_t)end_page << DEPTH_BITS | (end_page - sp / PAGE_BYTES + 1);
    return end;
}

static ALWAYS_INLINE uintptr_t readable_end(uintptr_t sp)
{
    uintptr_t end = os_stack_end(sp), end_page = end / PAGE_BYTES;
    _Atomic uint64_t *known = &tables->known_stacks[end_page * MIX >> (64 - KNOWN_STACK_BITS)];
    uint64_t entry = atomic_load_explicit(known, memory_order_relaxed);
    if (UNLIKELY(entry >> DEPTH_BITS != end_page ||
                 end_page - sp / PAGE_BYTES >= entry % (1 << DEPTH_BITS)))
        end = prove_stack(sp, end, known);
    return MIN(end, sp + OS_SAMPLE_MAX_STACK);
}

/* Until its rule is known, a managed frame is left by the frame pointer. That passes over callers
 * that have none, so whatever looks like their return addresses goes into the hash. On arm64
 * all have one. */
static NOINLINE uint64_t mix_guesses(uint64_t hash, uintptr_t ip, uintptr_t sp, uintptr_t end)
{
    const uintptr_t *words = (const uintptr_t *)sp;
    for (size_t i = 0; i < MIN((end - sp) / sizeof *words, MAX_GUESSED_WORDS); i++) {
        if (IS_32_BIT ? words[i] > UINT16_MAX : words[i] - ip + INT32_MAX < UINT32_MAX)
            hash = (hash ^ hash >> 29 ^ words[i]) * MIX;
    }
    return hash + 1;
}

static uint32_t new_site(void)
{
    uint32_t last = last_site;
    while (last < (1 << SITE_BITS) - 1 &&
           os_private_commit((void *)&tables->stack_of_site[last + 1], sizeof(uint32_t))) {
        if (atomic_compare_exchange_weak(&last_site, &last, last + 1))
            return last + 1;
    }
    return SITE_UNKNOWN;
}

static NOINLINE uint32_t add_site(const struct registers *caller, uintptr_t end, uint64_t hash)
{
    struct copies *to;
    for (;; to->writers--) {
        to = &copies[filling % 2];
        to->writers++;
        if (to == &copies[filling % 2])
            break;
    }
    size_t size = (end - caller->sp) & ~(size_t)(WORD - 1), bytes = sizeof(struct copy) + size,
           at = to->used;
    bool room;
    do {
        room = at + bytes <= COPIES_BYTES && os_private_commit(to->bytes + at, bytes);
    } while (room && !atomic_compare_exchange_weak(&to->used, &at, at + bytes));
    uint32_t site = SITE_UNKNOWN;
    if (room) {
        site = new_site();
        struct copy *copy = (struct copy *)(to->bytes + at);
        *copy = (struct copy){site, (uint32_t)size, *caller};
        memcpy(copy->stack, (const void *)caller->sp, size);
        remember(tables->sites, CACHE_BITS + 1, SITE_BITS, hash, site);
    }
    to->writers--;
    return site;
}

/* Leaves a mark for each frame. With more than TRAIL_MARKS, they are not to be kept. */
static uint32_t walk(const struct registers *caller, uint64_t seed, uint64_t *marks, size_t *count)
{
    uintptr_t ip = caller->ip, sp = caller->sp, bp = caller->bp, end = readable_end(sp), kept = 0;
    uint64_t hash = seed, replaced = 0;
    for (;;) {
        uint64_t key = (ip ^ seed ^ replaced) * MIX;
        union step step = {.bits = recall(tables->steps, CACHE_BITS, 32, key)};
        hash = (hash ^ hash >> 29 ^ ip) * MIX;
        if (UNLIKELY(!step.bits) && !(step = learn_native_step(ip, key)).bits) {
            hash = IS_ARM64 ? hash + 1 : mix_guesses(hash, ip, sp, MAX(MIN(bp, end), sp));
            step = (union step){{STEP_BP, .bp_words = -2, .top_words = 2}};
            kept = end;
            *count = TRAIL_MARKS + 1;
        }
        if (UNLIKELY(step.kind >= STEP_END)) {
            if (step.kind != STEP_END)
                return step.kind == STEP_JIT ? SITE_JIT : SITE_NONE;
            break;
        }
        /* There a frame pointer does not tell where its frame ends, so a guess has lost sp. */
        if (IS_ARM64 && kept && step.kind == STEP_SP && !step.keeps_bp)
            step = (union step){{STEP_BP, .bp_words = -2, .top_words = 2}};
        uintptr_t base = step.kind == STEP_SP ? sp : bp,
                  top = base + (uintptr_t)(step.top_words * WORD),
                  bp_at = (IS_ARM64 && step.bp_words >= 0 ? base : top) +
                          (uintptr_t)(step.bp_words * WORD);
        if (UNLIKELY(step.kind == STEP_REALIGNED)) {
            top = top >= sp && top < end - WORD ? *(const uintptr_t *)top : 0;
            bp_at = bp;
        }
        uintptr_t ip_at = IS_ARM64 ? bp_at + WORD : top - WORD;
        bool keeps_bp = IS_ARM64 ? step.keeps_bp : bp_at == ip_at;
        bp_at = IS_ARM64 && keeps_bp ? ip_at : bp_at;
        if (UNLIKELY(top < sp + WORD || top > end || bp_at < sp || bp_at > end - WORD ||
                     (IS_ARM64 && ip_at >= top)))
            break;
        ip = os_plain_return(*(const uintptr_t *)ip_at);
        bp = keeps_bp ? bp : *(const uintptr_t *)bp_at;
        sp = top;
        if (*count < TRAIL_MARKS)
            marks[*count] = trail_mark(caller->sp, ip_at, ip);
        ++*count;
        if (IS_32_BIT && !ip)
            break;
        replaced = step.replaces_caller ? REPLACED_KEY : 0;
    }
    hash = (hash ^ hash >> 29) * MIX;
    uint32_t site = recall(tables->sites, CACHE_BITS + 1, SITE_BITS, hash);
    /* Only what was hashed is copied, so that a site is not given callers that others lack. */
    return LIKELY(site) ? site : add_site(caller, MAX(sp, kept), hash);
}

static NOINLINE uint32_t walk_and_keep(const struct registers *caller, uint64_t seed,
                                       struct trail *trail, uint64_t key)
{
    uint64_t marks[TRAIL_MARKS];
    size_t count = 0;
    uint32_t site = walk(caller, seed, marks, &count);
    if (count <= TRAIL_MARKS && site != SITE_UNKNOWN)
        trail_keep(trail, key, marks, count, site);
    return site;
}

uint32_t sites_here(const struct registers *caller)
{
    uint64_t seed = atomic_load_explicit(&salt, memory_order_relaxed),
             key = (((caller->sp ^ seed) * MIX ^ caller->ip) * MIX ^ os_thread_pointer()) * MIX;
    struct trail *trail = &tables->trails[key >> (64 - TRAIL_BITS)];
    uint32_t site;
    return LIKELY(trail_matches(trail, key, caller->sp, &site))
               ? site
               : walk_and_keep(caller, seed, trail, key);
}

bool sites_is_runtime(uintptr_t ip)
{
    struct os_quick_rule found;
    return os_find_quick_rule(ip, &found) && found.bias == runtime_bias;
}

void sites_forget_addresses(void)
{
    salt += MIX >> 1;
}

static void learn_managed_step(const struct stack_step *learned, void *seed)
{
    union step step = step_of(learned->rule);
    step.replaces_caller = learned->replaces_caller;
    uint64_t key = (learned->ip ^ *(uint64_t *)seed ^ (learned->replaced ? REPLACED_KEY : 0)) * MIX;
    if (!recall(tables->steps, CACHE_BITS, 32, key))
        remember(tables->steps, CACHE_BITS, 32, key, step.bits);
}

/* Faulting pages in costs a hook more than the copy does, so they stay while many stacks are new.
 */
static void reuse(struct copies *full)
{
    size_t touched = MAX(full->kept, full->used),
           needed = 4 * full->used / OS_LARGEST_PAGE_BYTES * OS_LARGEST_PAGE_BYTES;
    full->kept = MIN(touched, needed);
    os_private_give_back(full->bytes + full->kept, touched - full->kept);
    full->used = 0;
}

void sites_settle(struct stacks *stacks)
{
    os_lock(&settling);
    uint64_t seed = salt;
    struct copies *full = &copies[filling++ % 2];
    while (full->writers)
        os_sleep_ns(NS_PER_MS / 20);
    for (size_t at = 0; at < full->used;) {
        const struct copy *copy = (const struct copy *)(full->bytes + at);
        struct os_sample sample = {.registers = copy->registers,
                                   copy->stack,
                                   copy->registers.sp,
                                   copy->size,
                                   .cut = copy->size > 0};
        uint32_t stack = stacks_of_call(stacks, &sample, learn_managed_step, &seed);
        if (copy->site != SITE_UNKNOWN)
            tables->stack_of_site[copy->site] = stack + 1;
        at += sizeof *copy + copy->size;
    }
    reuse(full);
    os_unlock(&settling);
}

static bool has_copies(void)
{
    return copies[0].used || copies[1].used;
}

static void *settle_as_visitor(void *stacks)
{
    if (runtime_visit()) {
        sites_settle(stacks);
        runtime_depart();
    }
    return NULL;
}

void sites_settle_elsewhere(struct stacks *stacks)
{
    if (has_copies())
        os_thread_run(OS_OWN_THREAD " sites", settle_as_visitor, stacks);
}

void sites_await_settling(void)
{
    struct os_errors errors = os_errors_save_in_malloc();
    uint32_t round = filling;
    for (int ms = 0; ms < PATIENCE_MS && has_copies() && filling - round < 2; ms++)
        os_sleep_ns(NS_PER_MS);
    os_errors_restore_in_malloc(errors);
}

uint32_t sites_stack(struct stacks *stacks, uint32_t site)
{
    if (site == SITE_JIT)
        return stacks_label(stacks, LABEL_JIT);
    if (site >= SITE_FIRST && !tables->stack_of_site[site])
        sites_settle_elsewhere(stacks);
    uint32_t stack = tables->stack_of_site[site];
    return stack ? stack - 1 : stacks_unknown(stacks).number;
}

bool sites_open(void)
{
    if (!tables && !(tables = os_private_reserve(sizeof *tables)))
        return false;
    if (!os_private_commit(tables, offsetof(struct tables, stack_of_site[SITE_FIRST])))
        return false;
    struct os_quick_rule found;
    os_quick_rules_prepare();
    os_find_quick_rule((uintptr_t)sites_open, &found);
    agent_bias = found.bias;
    os_find_quick_rule((uintptr_t)runtime.info->methods->QueryInterface, &found);
    runtime_bias = found.bias;
    for (size_t i = 0; i < COUNT_OF(copies); i++) {
        copies[i].bytes = tables->copies[i];
        copies[i].used = copies[i].kept = 0;
    }
    last_site = SITE_FIRST - 1;
    sites_forget_addresses();
    return true;
}

void sites_close(void)
{
    size_t sites = MIN((size_t)last_site + 1, COUNT_OF(tables->stack_of_site));
    os_release_pages(tables, offsetof(struct tables, stack_of_site) + sites * sizeof(uint32_t));
    for (size_t i = 0; i < COUNT_OF(copies); i++)
        os_release_pages(copies[i].bytes, MAX(copies[i].kept, copies[i].used));
}
