// Waits in known ways. Its argument chooses the scene. Some print "waiting" and this process's id once
// all threads are in place, and go on at a line on stdin.
using System;
using System.Collections.Generic;
using System.IO;
using System.Net;
using System.Net.Sockets;
using System.Runtime.CompilerServices;
using System.Threading;
using System.Threading.Tasks;

class Ledger<T> { }
class OutOfStock<T> : Exception { public OutOfStock(string message) : base(message) { } }

static class Waits
{
    const MethodImplOptions Fast = MethodImplOptions.NoInlining | MethodImplOptions.AggressiveOptimization;

    static readonly Ledger<string> ledger = new();
    static readonly TaskCompletionSource finished = new(TaskCreationOptions.RunContinuationsAsynchronously);
    static volatile bool done;
    static object kept;

    static void Start(string name, ThreadStart work) => new Thread(work) { Name = name, IsBackground = true }.Start();

    [MethodImpl(Fast)]
    static void UntilTold()
    {
        Console.WriteLine("waiting " + Environment.ProcessId);
        Console.ReadLine();
        done = true;
    }

    // Wine stops only a loop that polls, as a native call does.
    [System.Runtime.InteropServices.DllImport("kernel32", EntryPoint = "GetCurrentThreadId")] static extern int Poll();

    [MethodImpl(Fast)] static void Nap() { while (!done) Thread.Sleep(50); }
    [MethodImpl(Fast)] static void Spin() { while (!done) if (OperatingSystem.IsWindows()) Poll(); }
    [MethodImpl(Fast)] static void Post() { lock (ledger) kept = null; } // the waiting line
    [MethodImpl(Fast)] static void Throttle() { new SemaphoreSlim(0).Wait(); kept = null; }
    [MethodImpl(Fast)] static void AwaitResult() { finished.Task.Wait(); kept = null; }

    [MethodImpl(Fast)]
    static void Receive()
    {
        using var listener = new Socket(AddressFamily.InterNetwork, SocketType.Dgram, ProtocolType.Udp);
        listener.Bind(new IPEndPoint(IPAddress.Loopback, 0));
        listener.Receive(new byte[1]);
    }

    static void Kinds()
    {
        Task.Run(() => { }).Wait(); // leaves idle workers behind
        lock (ledger)
        {
            Start("sleeper", Nap);
            Start("spinner", Spin);
            Start("locked out", Post);
            Start("throttled", Throttle);
            Start("awaiter", AwaitResult);
            Start("receiver", Receive);
            Thread.Sleep(300);
            UntilTold();
        }
    }

    static void Collections()
    {
        var all = new List<object[]>();
        for (int i = 0; i < 1500000; i++) all.Add(new object[] { new object() });
        kept = all;
        Start("bystander", Spin);
        Start("sleeper", () => Thread.Sleep(-1));
        Thread.Sleep(200);
        for (int i = 0; i < 15; i++) GC.Collect();
    }

    [MethodImpl(Fast)] static void Audit(Thread clerk)
    {
        clerk.Start();
        while (clerk.ThreadState != ThreadState.WaitSleepJoin) Thread.Sleep(1);
        Thread.Sleep(200);
        kept = null;
    }

    // Three times, the clerk waits for as long as the auditor sleeps.
    static void Contend(Action<Action> locked, ThreadStart wait)
    {
        Thread.CurrentThread.Name = "auditor";
        for (int round = 0; round < 3; round++)
        {
            var clerk = new Thread(wait) { Name = "clerk" };
            locked(() => Audit(clerk));
            clerk.Join();
        }
    }

    // System.Threading.Lock, from .NET 9 on.
    static void ContendForLock()
    {
        object gate = Activator.CreateInstance(Type.GetType("System.Threading.Lock"));
        Action enter = gate.GetType().GetMethod("Enter").CreateDelegate<Action>(gate), exit = gate.GetType().GetMethod("Exit").CreateDelegate<Action>(gate);
        Contend(held => { enter(); held(); exit(); }, () => { enter(); exit(); });
    }

    [MethodImpl(Fast)] static void AwaitPulse() { lock (ledger) { done = true; Monitor.Wait(ledger); } }

    // The clerk is woken, and has to wait for the monitor again.
    static void Pulse()
    {
        var clerk = new Thread(AwaitPulse);
        clerk.Start();
        while (!done) Thread.Sleep(1);
        lock (ledger)
        {
            long before = Monitor.LockContentionCount;
            Monitor.Pulse(ledger);
            while (Monitor.LockContentionCount == before) Thread.Sleep(1);
            Thread.Sleep(50);
        }
        clerk.Join();
    }

    // The clerk gives up, and then goes on for much longer than it has waited.
    static void GiveUp(Action wait, bool interrupt)
    {
        var clerk = new Thread(() =>
        {
            try { wait(); } catch (ThreadInterruptedException) { }
            Thread.Sleep(1500);
        });
        clerk.Start();
        while (interrupt && clerk.ThreadState != ThreadState.WaitSleepJoin) Thread.Sleep(1);
        if (interrupt) clerk.Interrupt();
        clerk.Join();
    }

    static void TimeOutOnLock()
    {
        object gate = Activator.CreateInstance(Type.GetType("System.Threading.Lock"));
        var enter = gate.GetType().GetMethod("TryEnter", new[] { typeof(int) }).CreateDelegate<Func<int, bool>>(gate);
        enter(0);
        GiveUp(() => { for (int i = 0; i < 5; i++) enter(50); }, false);
    }

    static volatile int sum;
    [MethodImpl(Fast)] static void Doze() { Thread.Sleep(1); kept = null; }
    [MethodImpl(Fast)] static void Reckon() { for (int i = 0; i < 400000; i++) sum++; }

    // Many waits end between being seen and having their stacks taken.
    static void Fidget()
    {
        for (int i = 0; i < 30; i++) Start("dozer", () => { for (;;) Thread.Sleep(5); });
        for (int i = 0; i < 1000; i++) { Doze(); Reckon(); }
    }

    // More threads than there are timers, and a GC that has to interrupt one.
    static void Crowd()
    {
        for (int i = 0; i < 600; i++) Start("sleeper", () => Thread.Sleep(-1));
        Start("spinner", Spin);
        Thread.Sleep(300);
        GC.Collect();
    }

    static void Deadlock()
    {
        object other = "other";
        var both = new Barrier(2);
        Start("left", () => { lock (ledger) { both.SignalAndWait(); lock (other) { } } });
        Start("right", () => { lock (other) { both.SignalAndWait(); Post(); } });
        Thread.Sleep(700);
    }

    // Four workers block, and leave 96 items in the shared queue and 5 in their own.
    static void Starve()
    {
        ThreadPool.SetMinThreads(4, 4);
        ThreadPool.SetMaxThreads(4, 4);
        var blocked = new CountdownEvent(4);
        for (int i = 0; i < 100; i++)
            ThreadPool.QueueUserWorkItem(number =>
            {
                if (finished.Task.IsCompleted) return;
                blocked.Signal();
                blocked.Wait();
                for (int j = 0; j < 5 && (int)number == 0; j++) Task.Run(() => { });
                AwaitResult();
            }, i);
        blocked.Wait();
        UntilTold();
        Console.WriteLine("pending " + ThreadPool.PendingWorkItemCount);
        finished.SetResult();
        Thread.Sleep(1200);
    }

    [MethodImpl(Fast)] static void Reserve(int item) => throw new OutOfStock<int>("no item " + item % 2); // the throwing line
    [MethodImpl(Fast)] static void Order(int item) { try { Reserve(item); } catch (OutOfStock<int>) { } }
    [MethodImpl(Fast)] static void Relay() { try { Reserve(7); } catch (OutOfStock<int>) { throw; } }
    [MethodImpl(Fast)] static int Parse() => int.Parse("x") + 1;
    [MethodImpl(Fast)] static int Length(string none) => none.Length;
    static async Task Fetch() { await Task.Yield(); throw new IOException("line\nbreak \u001b[31m"); }
    static async Task Handle() { try { await Fetch(); } catch (IOException) { } }

    [MethodImpl(Fast)]
    static void CleanUp()
    {
        try { throw new TimeoutException("outer"); }
        finally { try { throw new TimeoutException("inner"); } catch (TimeoutException) { } }
    }

    [MethodImpl(Fast)]
    static void Exceptions()
    {
        Parallel.For(0, 1000, Order);
        try { Relay(); } catch (Exception) { }
        try { Parse(); } catch (FormatException) { }
        try { Length(null); } catch (NullReferenceException) { }
        try { CleanUp(); } catch (TimeoutException) { }
        Handle().Wait();
    }

    // Each is in flight for as long as it is told.
    [MethodImpl(Fast)] static void Hang(string message) { try { throw new TimeoutException(message); } finally { UntilTold(); } }
    [MethodImpl(Fast)] static void First() { try { Hang("first"); } catch (TimeoutException) { } }
    [MethodImpl(Fast)] static void Second() { try { Hang("second"); } catch (TimeoutException) { } }

    // Another two fly while the outer one does.
    [MethodImpl(Fast)]
    static void Linger()
    {
        try { try { throw new TimeoutException("outer"); } finally { First(); Second(); } }
        catch (TimeoutException) { }
    }

    static class Secrets
    {
        public static int Count;
        static Secrets() => Thread.Sleep(300);
    }

    [MethodImpl(Fast)] static void Connect() { Thread.Sleep(200); kept = null; }
    [MethodImpl(Fast)] static void WarmUp() { for (long end = Environment.TickCount64 + 250; Environment.TickCount64 < end;) { } }
    static int Ready() => 1;

    static void Boot()
    {
        Secrets.Count++;
        Connect();
        // A wait spins at first, and on a busy machine that can last as long as the work does.
        Thread main = Thread.CurrentThread;
        Task.Run(() => { while (main.ThreadState != ThreadState.WaitSleepJoin) Thread.Sleep(1); })
            .ContinueWith(_ => WarmUp()).ContinueWith(_ => { }).Wait();
        Ready();
        Thread.Sleep(600);
        Console.WriteLine("ran on");
    }

    static void Main(string[] scene)
    {
        switch (scene[0])
        {
            case "kinds": Kinds(); break;
            case "collections": Collections(); break;
            case "monitor": Contend(held => { lock (ledger) held(); }, Post); break;
            case "lock": ContendForLock(); break;
            case "pulse": Pulse(); break;
            case "interrupt": lock (ledger) GiveUp(Post, true); break;
            case "timeout": TimeOutOnLock(); break;
            case "fidget": Fidget(); break;
            case "crowd": Crowd(); break;
            case "deadlock": Deadlock(); break;
            case "starve": Starve(); break;
            case "exceptions": Exceptions(); break;
            case "linger": Linger(); break;
            case "boot": Boot(); break;
        }
    }
}
