/* Turns records into the model. */
#include "model/recording.h"

#include "base/need.h"
#include "base/text.h"

static const char *keep(struct recording *recording, const char *text)
{
    return intern_keep(&recording->strings, text);
}

static struct process *process_of(struct recording *recording, const struct chunk *chunk)
{
    uint64_t place = map_get(&recording->process_by_key, chunk->process);
    if (place)
        return recording->processes.items[place - 1];
    struct process *process = need_zeroed(1, sizeof *process);
    *process = (struct process){chunk->process, recording->processes.count,
                                .start_ticks = chunk->written.ticks};
    process->name = "(unknown)";
    process->command = process->runtime = process->probes = process->options = process->executable =
        "";
    need(ARRAY_PUSH(recording->processes, process));
    need(map_put(&recording->process_by_key, chunk->process, recording->processes.count));
    return process;
}

uint32_t recording_thread(struct recording *recording, struct process *process, uint64_t number)
{
    uint64_t place = map_get(&process->threads, number);
    if (!place) {
        struct thread thread = {process, .name = "", (uint32_t)process->threads.count};
        need(ARRAY_PUSH(recording->threads, thread));
        need(map_put(&process->threads, number, place = recording->threads.count));
    }
    return (uint32_t)place;
}

static struct module *module_of(struct recording *recording, struct process *process,
                                uint64_t number)
{
    uint64_t place = map_get(&process->modules, (uint32_t)number);
    if (place)
        return recording->modules.items[place - 1];
    struct module *module = need_zeroed(1, sizeof *module);
    *module = (struct module){process, "(unknown)", "", (uint32_t)number};
    need(ARRAY_PUSH(recording->modules, module));
    need(map_put(&process->modules, (uint32_t)number, recording->modules.count));
    return module;
}

const struct module *process_module(const struct recording *recording,
                                    const struct process *process, uint64_t number)
{
    uint64_t place = map_get(&process->modules, (uint32_t)number);
    return place ? recording->modules.items[place - 1] : NULL;
}

bool process_has_probe(const struct process *process, const char *name)
{
    size_t length = strlen(name);
    for (const char *at = process->probes; (at = strstr(at, name)); at += length) {
        if ((at == process->probes || at[-1] == ',') && strchr(",=", at[length]))
            return true;
    }
    return false;
}

unsigned process_runtime_major(const struct process *process)
{
    return (unsigned)strtoul(process->runtime, NULL, 10);
}

/* Row 0 is a dynamic method; each of those is an entry of its own. */
static struct listed_method *listed_of(struct recording *recording, struct process *process,
                                       uint64_t module, uint64_t row)
{
    uint64_t key = map_pair((uint32_t)module, (uint32_t)row);
    uint64_t place = row ? map_get(&process->listed, key) : 0;
    if (!place) {
        struct listed_method listed = {module_of(recording, process, module), (uint32_t)row};
        need(ARRAY_PUSH(recording->listed, listed));
        need(map_put(&process->listed, key, place = recording->listed.count));
    }
    return &recording->listed.items[place - 1];
}

static void add_event(struct recording *recording, struct event event, uint64_t thread)
{
    event.thread = thread ? recording_thread(recording, event.process, thread) : 0;
    need(ARRAY_PUSH(event.process->events, event));
}

void recording_forget_events(struct recording *recording)
{
    ARRAY_EACH (process, recording->processes)
        (*process)->events.count = 0;
}

static void describe_process(struct recording *recording, struct process *process,
                             const struct process_record *record)
{
    process->described = true;
    process->attached = record->attached;
    process->is_32_bit = record->is_32_bit;
    process->pid = record->pid;
    process->parent_pid = record->parent_pid;
    process->start_ticks = record->start_ticks;
    process->host_ns = record->host_ns;
    process->name = keep(recording, record->name);
    process->command = keep(recording, record->command);
    process->runtime = keep(recording, record->runtime);
    process->probes = keep(recording, record->probes);
    process->options = keep(recording, record->options);
    process->executable = keep(recording, record->executable);
    if (strstr(record->probes, "calls"))
        process->tracing = TRACING_CALLS;
    else if (strstr(record->probes, "counts"))
        process->tracing =
            strstr(record->probes, "counts=untimed") ? TRACING_COUNTS_UNTIMED : TRACING_COUNTS;
    if (!process->attached)
        add_event(recording, (struct event){process, EVENT_PROCESS_START, record->start_ticks}, 0);
}

static void describe_thread(struct recording *recording, struct process *process,
                            const struct thread_record *record)
{
    uint32_t place = recording_thread(recording, process, record->thread);
    struct thread *thread = &recording->threads.items[place - 1];
    if (record->os_id)
        thread->os_id = record->os_id;
    if (*record->name)
        thread->name = keep(recording, record->name);
}

static void describe_method(struct recording *recording, struct process *process,
                            const struct method_record *record)
{
    struct listed_method *listed = listed_of(recording, process, record->module, record->row);
    listed->type_row = (uint32_t)record->type_row;
    listed->kickoff_row = (uint32_t)record->kickoff_row;
    listed->name = keep(recording, record->name);
    listed->signature = keep(recording, record->signature);
    listed->compiled |= !record->row;
    if (!listed->verdict)
        listed->verdict = record->verdict;
}

static void note_rewrite(struct recording *recording, struct process *process,
                         const struct rewrite_record *record)
{
    struct listed_method *listed = listed_of(recording, process, record->module, record->row);
    listed->compiled |= record->id != 0;
    listed->verdict = record->verdict;
    if (record->id)
        need(map_put(&process->method_ids, record->id,
                     (uint64_t)(listed - recording->listed.items) + 1));
}

static void add_transition(struct recording *recording, struct process *process,
                           struct transition_record record)
{
    record.type = keep(recording, record.type);
    record.name = keep(recording, record.name);
    record.signature = keep(recording, record.signature);
    need(ARRAY_PUSH(process->transitions, record));
}

static void absorb_definition(struct recording *recording, struct process *process,
                              const struct record *record)
{
    struct module *module;
    switch (record->kind) {
    case RECORD_PROCESS:
        describe_process(recording, process, &record->process);
        break;
    case RECORD_NOTICE:
        need(ARRAY_PUSH(
            process->notices,
            (struct notice_record){record->notice.subject, keep(recording, record->notice.text)}));
        break;
    case RECORD_THREAD:
        describe_thread(recording, process, &record->thread);
        break;
    case RECORD_MODULE:
        module = module_of(recording, process, record->module.module);
        module->name = keep(recording, record->module.name);
        module->path = keep(recording, record->module.path);
        module->flags = record->module.flags;
        module->pdb = keep(recording, record->module.pdb);
        break;
    case RECORD_CATALOG:
        module = module_of(recording, process, record->catalog.module);
        module->cataloged = true;
        module->verdict = record->catalog.verdict;
        break;
    case RECORD_TYPE:
        need(map_put(&process->type_names,
                     map_pair((uint32_t)record->type.module, (uint32_t)record->type.row),
                     intern_number(&recording->strings, record->type.name) + 1));
        break;
    case RECORD_METHOD:
        describe_method(recording, process, &record->method);
        break;
    case RECORD_REWRITE:
        note_rewrite(recording, process, &record->rewrite);
        break;
    case RECORD_SNAPSHOT:
        snapshots_add(recording, process, &record->snapshot);
        break;
    case RECORD_VALUE_TYPE:
    case RECORD_VALUE_MEMBER:
    case RECORD_PARAMETER:
        schema_absorb(&process->values, &recording->strings, record);
        break;
    case RECORD_TRANSITION:
        add_transition(recording, process, record->transition);
        break;
    case RECORD_MERGED:
        process->merged = record->merged;
        recording->merged = true;
        break;
    case RECORD_CAVEAT:
        need(ARRAY_PUSH(process->caveats, record->caveat));
        ARRAY_LAST(process->caveats).text = keep(recording, record->caveat.text);
        break;
    case RECORD_CALIBRATION:
        process->probe_ticks = (double)record->calibration.probe_milliticks / 1000;
        break;
    default:
        recording->unknown_kinds += !stack_table_absorb(recording, process, record);
    }
}

static void withdraw_gc(struct process *process, uint64_t ticks)
{
    for (size_t i = process->events.count; i--;) {
        struct event *event = &process->events.items[i];
        if (event->kind == EVENT_GC && event->ticks == ticks) {
            memmove(event, event + 1, (--process->events.count - i) * sizeof *event);
            return;
        }
    }
}

static void absorb_record(struct recording *recording, struct process *process,
                          const struct record *record)
{
    const struct event_record *event = &record->event;
    switch (record->kind) {
    case RECORD_EVENT:
        if (!event->kind || event->kind > EVENT_MARK)
            recording->unknown_kinds++;
        else
            add_event(recording,
                      (struct event){process, event->kind, event->ticks, event->duration_ticks,
                                     .name = keep(recording, event->name),
                                     .detail = keep(recording, event->detail)},
                      event->thread);
        break;
    case RECORD_GC:
        if (record->gc.flags & GC_CORRECTION)
            withdraw_gc(process, record->gc.ticks);
        add_event(recording,
                  (struct event){process, EVENT_GC, record->gc.ticks, record->gc.pause_ticks,
                                 .gc = record->gc},
                  record->gc.thread);
        break;
    case RECORD_PROCESS_END:
        process->end = record->process_end;
        if (process_was_followed_to_its_end(process))
            add_event(recording, (struct event){process, EVENT_PROCESS_END, process->end.ticks}, 0);
        break;
    case RECORD_TEST:
    case RECORD_TEST_MOVE:
        tests_absorb(recording, process, record);
        break;
    case RECORD_EVICTED:
        process->kept_from_ticks = MAX(process->kept_from_ticks, record->evicted.ticks + 1);
        break;
    case RECORD_EXIT:
        process->has_exit = true;
        process->exit = record->exit;
        break;
    default:
        absorb_definition(recording, process, record);
    }
}

static void add_to_stream(struct recording *recording, struct process *process,
                          const struct chunk *chunk, uint64_t offset)
{
    uint64_t key = map_pair(chunk->kind, chunk->stream), place = map_get(&process->streams, key);
    if (!place) {
        struct stream stream = {process, recording_thread(recording, process, chunk->thread),
                                chunk->kind};
        need(ARRAY_PUSH(recording->streams, stream));
        need(map_put(&process->streams, key, place = recording->streams.count));
    }
    need(ARRAY_PUSH(recording->streams.items[place - 1].chunks,
                    (struct chunk_place){offset, chunk->size, chunk->checksum}));
    if (!process->tracing)
        process->tracing = chunk->kind == CHUNK_CALLS ? TRACING_CALLS : TRACING_COUNTS;
}

void recording_absorb(struct recording *recording, const struct chunk *chunk,
                      const uint8_t *payload, uint64_t offset)
{
    struct process *process = chunk->process ? process_of(recording, chunk) : NULL;
    if (process)
        process->clock = chunk->written;
    if (process && (chunk->kind == CHUNK_CALLS || chunk->kind == CHUNK_TREE)) {
        if (offset)
            add_to_stream(recording, process, chunk, offset);
        return;
    }
    if (process && chunk->kind == CHUNK_ACTIVITY) {
        need(!offset || ARRAY_PUSH(process->activity,
                                   (struct chunk_place){offset, chunk->size, chunk->checksum}));
        return;
    }
    if (process && (chunk->kind == CHUNK_HEAP || chunk->kind == CHUNK_OBJECTS)) {
        snapshots_add_chunk(recording, chunk, offset);
        return;
    }
    if (process && chunk->kind == CHUNK_MEMORY) {
        need(!offset || ARRAY_PUSH(process->memory,
                                   (struct memory_chunk){chunk->stream,
                                                         {offset, chunk->size, chunk->checksum}}));
        return;
    }
    if (chunk->kind != CHUNK_DEFINITIONS && chunk->kind != CHUNK_EVENTS) {
        recording->unknown_kinds++;
        return;
    }
    struct reader from = reader_of(payload, chunk->size);
    for (struct record record; record_decode(&from, &record);) {
        if (process)
            absorb_record(recording, process, &record);
        else if (record.kind == RECORD_RECORDING_END)
            recording->closed = true;
        else if (record.kind == RECORD_NOTICE)
            need(ARRAY_PUSH(recording->notices, keep(recording, record.notice.text)));
        else
            recording->unknown_kinds++;
    }
    recording->bad_records += from.failed;
}

static void free_process(struct process *process)
{
    ARRAY_FREE(process->events);
    ARRAY_FREE(process->notices);
    ARRAY_FREE(process->caveats);
    ARRAY_FREE(process->activity);
    ARRAY_FREE(process->memory);
    buffer_free(&process->held);
    buffer_free(&process->surveyed);
    stack_numbers_free(&process->numbers);
    schema_free(&process->values);
    ARRAY_FREE(process->transitions);
    map_free(&process->threads);
    map_free(&process->streams);
    map_free(&process->modules);
    map_free(&process->listed);
    map_free(&process->type_names);
    map_free(&process->method_ids);
    free(process);
}

void recording_free(struct recording *recording)
{
    if (recording->input.file > 0)
        os_close(recording->input.file);
    ARRAY_EACH (process, recording->processes)
        free_process(*process);
    ARRAY_EACH (module, recording->modules)
        free(*module);
    ARRAY_EACH (stream, recording->streams)
        ARRAY_FREE(stream->chunks);
    ARRAY_FREE(recording->processes);
    ARRAY_FREE(recording->notices);
    ARRAY_FREE(recording->threads);
    ARRAY_FREE(recording->modules);
    ARRAY_FREE(recording->listed);
    ARRAY_FREE(recording->streams);
    ARRAY_FREE(recording->methods);
    stack_table_free(&recording->stacks);
    snapshots_free(&recording->snapshots);
    tests_free(&recording->tests);
    map_free(&recording->process_by_key);
    map_free(&recording->name_uses);
    map_free(&recording->look_uses);
    intern_free(&recording->strings);
    intern_free(&recording->method_keys);
}
