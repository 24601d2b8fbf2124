// What needs a process to itself. The first argument names the scene.
using System.IO.Pipes;
using System.Runtime.InteropServices;

namespace Api;

static class Program
{
    class Order;

    static readonly List<Order> Orders = [];
    static Dictionary<string, (int, List<int[]>)>? s_table;
    static object? s_sink;

    static Program() { } // so that it runs before Main

    static void Before() { }
    static void During() => Orders.Add(new Order());
    static void After() { }

    static void Main(string[] words)
    {
        try
        {
            Play(words[0]);
        }
        catch (ProfilerException failure)
        {
            Console.WriteLine("threw: " + failure.Message);
        }
    }

    static void Play(string scene)
    {
        switch (scene)
        {
        case "steer":
            Steer();
            break;
        case "count":
            During();
            Console.WriteLine($"{Profiler.SizeOf(Orders[0]).Bytes}");
            Console.WriteLine($"{Profiler.Instances<Order>().Count} {Profiler.Mark("idle")} {Profiler.Snapshot()}");
            break;
        case "record":
            Before();
            using (Profiler.Record("out.clrs", "--counts", "--heap=manual", "-q"))
            {
                Fill();
                Console.WriteLine($"{Profiler.SizeOf(s_table!).ReachableBytes} {Profiler.Snapshot()} {Profiler.Instances<Order>().Count}");
            }
            After();
            Profiler.Record("never.clrs", "--cals");
            break;
        case "apart":
            Apart();
            break;
        case "chain":
            Console.WriteLine(Profiler.WhyAlive(HeldThroughFinalizers(6))?.Path ?? "dead");
            break;
        case "background":
            Console.WriteLine($"{Collected(0, true)} {Collected(2, true)} {InTheBackground()}");
            break;
        case "unseen":
            Console.WriteLine($"{Profiler.Instances<object>().Paths.Count(path => path.Path.Contains("Clrsight."))}");
            Console.WriteLine($"{Census()}\n{Census()}");
            break;
        }
    }

    static void Steer()
    {
        Before();
        bool started = Profiler.Start(), marked = Profiler.Mark("é " + new string('x', 200));
        for (int i = 0; i < 5; i++)
            During();
        bool taken = Profiler.Snapshot("five"), stopped = Profiler.Stop();
        After();
        int marks = 0;
        Parallel.For(0, 40, i => Interlocked.Add(ref marks, Profiler.Mark($"parallel {i}") ? 1 : 0));
        Console.WriteLine($"{started} {marked} {taken} {stopped} {marks} {Profiler.Instances<Order>().Count}");
    }

    [DllImport("libc")] static extern int setpgid(int pid, int group);
    [DllImport("libc")] static extern int kill(int pid, int signal);

    // While it records itself, it closes a pipe, and then outlives a Ctrl+C for its group.
    static void Apart()
    {
        _ = setpgid(0, 0);
        using var interrupted = new ManualResetEventSlim();
        using var handler = PosixSignalRegistration.Create(PosixSignal.SIGINT, signal =>
        {
            signal.Cancel = true;
            interrupted.Set();
        });
        using var pipe = new AnonymousPipeServerStream(PipeDirection.In, HandleInheritability.Inheritable);
        using var recording = Profiler.Record("out.clrs", "--events");
        pipe.DisposeLocalCopyOfClientHandle();
        bool closed = Task.Run(pipe.ReadByte).Wait(TimeSpan.FromSeconds(30));
        _ = kill(-Environment.ProcessId, 2);
        interrupted.Wait();
        Profiler.Instances<Order>().AssertAtMost(0); // time for the recording to end, if it is going to
        Console.WriteLine($"{closed} {Profiler.Mark("shutting down")}");
    }

    // Whether the scope calls itself exact; if it does, it must be.
    static bool Collected(int generation, bool blocking)
    {
        using var scope = Profiler.CountAllocations();
        s_sink = new object();
        GC.Collect(generation, GCCollectionMode.Forced, blocking);
        s_sink = new object();
        GC.Collect(); // which waits for one in the background
        return scope.IsExact && (scope.Bytes == 48 ? true : throw new InvalidOperationException($"{scope.Bytes}"));
    }

    // The runtime collects a small heap in the foreground, whatever is asked.
    static bool InTheBackground()
    {
        object ballast = Enumerable.Range(0, 100_000).Select(_ => new byte[80]).ToArray();
        GC.Collect();
        GC.Collect();
        bool exact = Collected(2, false);
        GC.KeepAlive(ballast);
        return exact;
    }

    // Each collection frees one more of them.
    static WeakReference HeldThroughFinalizers(int count)
    {
        object held = new byte[10_000];
        var weak = new WeakReference(held);
        while (count-- > 0)
            held = new WhyAliveTests.Owner(held);
        return weak;
    }

    static void Fill()
    {
        During();
        s_table = [];
        for (int i = 0; i < 1000; i++)
            s_table[$"key {i}"] = (i, [new int[i], new int[1]]);
    }

    static (long, long, long, int) Census() => (
        Profiler.Instances<byte[]>().Count, Profiler.Instances<string[]>().Count, Profiler.Instances<Thread>().Count,
        Directory.GetFiles("/proc/self/fd").Count(file => new FileInfo(file).LinkTarget?.Contains("clrsight") ?? false));
}
