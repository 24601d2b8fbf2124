// Does what tries a profiler's hold on the runtime's ids. Its argument chooses the scene.
using System;
using System.Linq;
using System.Reflection.Emit;
using System.Runtime.CompilerServices;
using System.Threading;

class Parcel { public int Weight = 7; }

static class Ids
{
    const MethodImplOptions Apart = MethodImplOptions.NoInlining;
    static readonly object gate = new();

    [MethodImpl(Apart)]
    static void NameInVain()
    {
        for (int i = 0; i < 100; i++)
        {
            new Thread(() => { }) { Name = "never started" }.GetHashCode();
            var ended = new Thread(() => { });
            ended.Start();
            ended.Join();
            ended.Name = "named when dead";
        }
    }

    [MethodImpl(Apart)] static void Wait() { lock (gate) { } }

    // The runtime frees its records of those threads, and gives their addresses to new ones.
    static void Threads()
    {
        NameInVain();
        for (int i = 0; i < 3; i++) { GC.Collect(); GC.WaitForPendingFinalizers(); }
        var threads = Enumerable.Range(0, 200).Select(_ => new Thread(() => { })).ToList();
        threads.Add(new Thread(() => { }) { Name = "a name that is longer than the system keeps" });
        threads.Add(new Thread(() => { }) { Name = "größer als üblich" });
        threads.ForEach(thread => { thread.Start(); thread.Join(); });

        var waiter = new Thread(Wait) { Name = "waiter" };
        Thread.CurrentThread.Name = "holder";
        lock (gate)
        {
            waiter.Start();
            while (waiter.ThreadState != ThreadState.WaitSleepJoin) Thread.Sleep(1);
        }
        waiter.Join();
    }

    static void UntilTold()
    {
        Console.WriteLine("waiting " + Environment.ProcessId);
        Console.ReadLine();
    }

    // The thread pool's types have not loaded.
    static void Impostor()
    {
        Thread.CurrentThread.Name = ".NET TP Worker";
        UntilTold();
    }

    static void Compact()
    {
        var parcels = Enumerable.Range(0, 10000).Select(_ => new Parcel()).ToList();
        UntilTold();
        parcels.RemoveRange(0, 5000);
        GC.Collect(2, GCCollectionMode.Forced, blocking: true, compacting: true);
        UntilTold();
        GC.KeepAlive(parcels);
    }

    [MethodImpl(Apart)] static void Send(Parcel parcel, int copies) { }

    static void LongName()
    {
        var method = new DynamicMethod("Long" + new string('x', 5000), null, null);
        method.GetILGenerator().Emit(OpCodes.Ret);
        method.CreateDelegate<Action>()();
    }

    static void Main(string[] scene)
    {
        switch (scene[0])
        {
            case "threads": Threads(); break;
            case "impostor": Impostor(); break;
            case "compact": Compact(); break;
            case "parcel": Send(new Parcel(), 2); break;
            case "long": LongName(); break;
        }
    }
}
