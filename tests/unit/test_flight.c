/* What takes a real program too long to show: hours of trouble, and the edges of each trigger. */
#include "base/text.h"
#include "format/flight.h"
#include "format/writer.h"
#include "model/recording.h"
#include "unit.h"

enum { SECOND = 1000, PROCESS = 77 };

static bool shows(const char *text, struct trouble_history *history, struct record record)
{
    struct trouble trouble;
    struct error err;
    struct buffer words = {0};
    assert_true(trouble_parse(text, &trouble, &err));
    bool shown =
        trouble_shows(&trouble, history, &record, SECOND, &(struct event_record){0}, &words);
    assert_int_equal(shown, words.size > 0);
    buffer_free(&words);
    return shown;
}

/* A letter for each reading, five a second. Returns the first that shows starvation, or -1. */
static int first_starved(const char *readings)
{
    struct trouble_history history = {0};
    for (int i = 0; readings[i]; i++) {
        char is = readings[i]; /* Stuck, Half blocked, Empty queue, Unknown queue, or no reading */
        struct thread_pool_record pool = {5000 + (uint64_t)i * SECOND / 5, 8, is == 'H' ? 4 : 5,
                                          is == 'U' ? 0 : 1 + (is != 'E')};
        if (is != ' ' &&
            shows("starvation", &history, (struct record){RECORD_THREAD_POOL, .thread_pool = pool}))
            return i;
    }
    return -1;
}

TEST(starvation_takes_a_second_without_a_break)
{
    assert_int_equal(first_starved("ESSSSSSS"), 6);
    assert_int_equal(first_starved("SSSSSESSSSSHSSSSSUSSSSS"), -1);
    assert_int_equal(first_starved("SS            SSSSSS"), 19);
}

TEST(thresholds)
{
    struct record usage = {RECORD_USAGE, .usage = {1, 16 * NS_PER_SECOND / 5, NS_PER_SECOND, 4}};
    assert_true(shows("cpu:80%", NULL, usage) && !shows("CPU:81%", NULL, usage));
    usage.usage.processors = 0;
    assert_false(shows("cpu:1%", NULL, usage));
    struct record gc = {RECORD_GC, .gc = {1, 900, 200}};
    assert_true(shows("pause:200ms", NULL, gc) && !shows("pause:201ms", NULL, gc));
}

TEST(exception_patterns)
{
    struct record thrown = {RECORD_THROW, .thrown.type = "A.B.Cart+Full<System.String>"};
    static const char *const hits[] = {"exception:*", "exception:full*", "exception:B.Cart+*",
                                       "exception:A.B.Cart+Full<System.String>"};
    static const char *const misses[] = {"exception:String>", "exception:ull*", "exception:Cart"};
    for (size_t i = 0; i < COUNT_OF(hits); i++)
        assert_true(shows(hits[i], NULL, thrown));
    for (size_t i = 0; i < COUNT_OF(misses); i++)
        assert_false(shows(misses[i], NULL, thrown));
}

static void start(struct writer *writer, const char *flags)
{
    struct options options;
    struct error err;
    assert_true(options_from_text(flags, &options, &err) &&
                writer_open(writer, "unit.clrs", &options, &err));
    options_free(&options);
    writer_add_record(writer, PROCESS, &(struct record){.kind = RECORD_PROCESS});
}

static void add(struct writer *writer, uint32_t kind, struct record record)
{
    struct buffer payload = {0};
    record_encode(&record, &payload);
    assert_true(writer_add(writer, (struct chunk){kind, .process = PROCESS}, &payload));
    buffer_free(&payload);
}

TEST(copies_are_few_and_ever_further_apart)
{
    struct writer writer;
    start(&writer, "--keep 1MB --min-free 0 --save-on exception:*");
    struct saver *saver = &writer.flight->saver;
    struct trigger *trigger = saver->triggers.items;
    for (unsigned round = 0; round < SAVER_MAX_COPIES + 3; round++) {
        assert_int_equal(trigger->quiet_for_ns / NS_PER_SECOND, MIN(30u << round, 3600));
        for (int burst = 0; burst < 3; burst++) {
            add(&writer, CHUNK_ACTIVITY, (struct record){RECORD_THROW, .thrown.type = "E"});
            saver->until_ns = 0;
            writer_flush(&writer);
            if (writer_awaits_end(&writer, PROCESS))
                writer_end_in_copy(&writer, PROCESS, (struct process_end_record){1, END_FINISHED});
            assert_int_equal(saver->copies, MIN(round + 1, SAVER_MAX_COPIES));
        }
        trigger->quiet_until_ns = 0;
    }
    writer_close(&writer);
    assert_true(os_path_exists("unit-exception-10.clrs") &&
                !os_path_exists("unit-exception-11.clrs"));
}

static void count_chunk(void *observer, UNUSED const struct chunk *chunk,
                        UNUSED const uint8_t *payload)
{
    ++*(uint64_t *)observer;
}

TEST(evictions_keep_every_name_and_every_gap_and_know_the_time_exactly)
{
    enum { ROUNDS = 100000 };
    struct writer writer;
    start(&writer, "--keep 1MB --min-free 0");
    uint64_t seen = 0;
    writer.observe = count_chunk;
    writer.observer = &seen;
    writer_add(&writer, (struct chunk){CHUNK_EVENTS, .process = PROCESS},
               &(struct buffer){.failed = true});
    for (uint64_t i = 1; i <= ROUNDS; i++) {
        add(&writer, CHUNK_DEFINITIONS, (struct record){RECORD_THREAD, .thread = {i, i}});
        add(&writer, CHUNK_EVENTS, (struct record){RECORD_GC, .gc.ticks = i});
    }
    assert_int_equal(seen, 2 * ROUNDS);
    writer_close(&writer);

    struct recording recording = {0};
    struct error err;
    assert_true(recording_open(&recording, "unit.clrs", &err) && recording.closed);
    assert_true(recording.missing_chunks == 1 && !recording.damaged_bytes);
    assert_int_equal(recording.threads.count, ROUNDS);
    uint64_t next = recording.processes.items[0]->kept_from_ticks;
    assert_in_range(next, ROUNDS / 2, ROUNDS - 1000);
    ARRAY_EACH (event, recording.processes.items[0]->events)
        assert_true(event->kind != EVENT_GC || event->ticks == next++);
    assert_int_equal(next, ROUNDS + 1);
    recording_free(&recording);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(starvation_takes_a_second_without_a_break),
        cmocka_unit_test(thresholds),
        cmocka_unit_test(exception_patterns),
        cmocka_unit_test(copies_are_few_and_ever_further_apart),
        cmocka_unit_test(evictions_keep_every_name_and_every_gap_and_know_the_time_exactly),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
