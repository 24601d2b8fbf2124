// Spends CPU time in code of a known shape. Each argument is SHAPE=MILLISECONDS.
using System;
using System.Collections.Generic;
using System.Linq.Expressions;
using System.Reflection;
using System.Reflection.Emit;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Runtime.Loader;
using System.Threading;

public static unsafe class Burn
{
    const MethodImplOptions Fast = MethodImplOptions.NoInlining | MethodImplOptions.AggressiveOptimization;
    const MethodImplOptions Apart = MethodImplOptions.NoInlining;

    [DllImport("libc")] static extern void qsort(void* items, nuint count, nuint size, delegate* unmanaged[Cdecl]<int*, int*, int> compare);
    [DllImport("libc")] static extern int clock_gettime(int clock, long* time);
    [DllImport("libc")] static extern int pthread_create(nint* thread, void* attributes, nint start, nint argument);
    [DllImport("libc")] static extern int pthread_join(nint thread, nint* result);
    [DllImport("libc")] static extern nint signal(int number, nint handler);

    static class Windows
    {
        [DllImport("msvcrt", CallingConvention = CallingConvention.Cdecl)] public static extern void qsort(void* items, nuint count, nuint size, delegate* unmanaged[Cdecl]<int*, int*, int> compare);
        [DllImport("kernel32")] static extern int GetThreadTimes(nint thread, long* start, long* end, long* kernel, long* user);
        [DllImport("kernel32")] public static extern nint CreateThread(void* attributes, nuint stack, nint start, nint argument, int flags, int* id);
        [DllImport("kernel32")] public static extern int WaitForSingleObject(nint handle, int milliseconds);
        [DllImport("kernel32")] public static extern void ExitProcess(int code);

        static long askedAt, used;

        // Under Wine the question takes long, and the agent's own threads use much.
        public static long CpuMilliseconds()
        {
            long other, kernel, user, now = Environment.TickCount64;
            if (now != askedAt && GetThreadTimes(-2, &other, &other, &kernel, &user) != 0) used = (kernel + user) / 10000;
            askedAt = now;
            return used;
        }
    }

    static ulong sink = 1;
    static long end;
    static object kept;

    const int OfProcess = 2, OfThread = 3;

    static long CpuMilliseconds(int clock = OfProcess)
    {
        long* time = stackalloc long[2];
        if (OperatingSystem.IsWindows()) return Windows.CpuMilliseconds();
        clock_gettime(clock, time);
        return time[0] * 1000 + time[1] / 1000000;
    }

    static bool More => CpuMilliseconds() < end;

    [MethodImpl(MethodImplOptions.AggressiveInlining)] static ulong Mix(ulong x) { x ^= x << 13; x ^= x >> 7; return x ^ x << 17; }
    [MethodImpl(MethodImplOptions.AggressiveInlining)] static ulong Ten(ulong x) => Mix(Mix(Mix(Mix(Mix(Mix(Mix(Mix(Mix(Mix(x))))))))));

    // No loop and no call, so no place where the runtime could stop a thread.
    [MethodImpl(Fast)] static ulong Seventy(ulong x) => Ten(Ten(Ten(Ten(Ten(Ten(Ten(x)))))));
    [MethodImpl(Fast)] static ulong Twenty(ulong x) => Ten(Ten(x));
    [MethodImpl(Fast)] static ulong Tenth(ulong x) => Ten(x);
    [MethodImpl(Fast)] static void Split() { while (More) for (int i = 0; i < 5000; i++) sink = Tenth(Twenty(Seventy(sink))); }

    // So brief that most samples fall into a prolog or an epilog.
    [MethodImpl(Fast)] static ulong Leaf(ulong x) => x * 3;
    [MethodImpl(Fast)] static ulong Inner(ulong x) => Leaf(x) + 1;
    [MethodImpl(Fast)] static ulong Middle(ulong x, ulong y) => Inner(x) + y + x;
    [MethodImpl(Fast)] static ulong Outer(ulong x) => Middle(x, x + 1) ^ Middle(x + 2, x) ^ Middle(x, 5);
    [MethodImpl(Fast)] static void Frameless() { while (More) for (int i = 0; i < 100000; i++) sink += Outer(sink); }

    interface IShape { ulong Area(ulong x); }
    // Each divides, so as to take samples of its own beside those of the stub that leads to it.
    class Square : IShape { [MethodImpl(Fast)] public ulong Area(ulong x) => ~x / (x | 3) + ~x / (x | 9); }
    class Strip : IShape { [MethodImpl(Fast)] public ulong Area(ulong x) => ~x / (x | 5) + ~x / (x | 11); }
    class Point : IShape { [MethodImpl(Fast)] public ulong Area(ulong x) => ~x / (x | 7) + ~x / (x | 13); }

    [MethodImpl(Fast)]
    static void Stubs()
    {
        IShape[] shapes = { new Square(), new Strip(), new Point(), new Strip() };
        while (More) for (int i = 0; i < 100000; i++) sink += shapes[i & 3].Area(sink);
    }

    // Called once, so that its loop is replaced while it runs.
    [MethodImpl(Apart)] static void Replaced() { while (More) for (int i = 0; i < 10000; i++) sink = Tenth(sink); }
    [MethodImpl(Apart)] static void Endless() { for (;; ExitWhenDone()) for (int i = 0; i < 10000; i++) sink = Tenth(sink); } // has no epilog
    [MethodImpl(Apart)] static void ExitWhenDone() { if (!More) Environment.Exit(0); }

    [MethodImpl(Fast)] public static ulong Spin(ulong x) { for (int i = 0; i < 100000; i++) x = Mix(x); return x; } // the hot line

    static Func<ulong, ulong> Emit(string name)
    {
        var method = new DynamicMethod(name, typeof(ulong), new[] { typeof(ulong) }, typeof(Burn));
        ILGenerator il = method.GetILGenerator();
        il.Emit(OpCodes.Ldarg_0);
        il.Emit(OpCodes.Call, typeof(Burn).GetMethod(nameof(Spin)));
        il.Emit(OpCodes.Not);
        il.Emit(OpCodes.Ret);
        return method.CreateDelegate<Func<ulong, ulong>>();
    }

    [MethodImpl(Apart)] static void Dynamic() { var made = Emit("Made"); while (More) sink = made(sink); }

#if NETCOREAPP3_1
    static void Native() => throw new NotSupportedException();
#else
    [UnmanagedCallersOnly(CallConvs = new[] { typeof(CallConvCdecl) })] static int Compare(int* a, int* b) { sink = Seventy(sink); return *a - *b; }

    [MethodImpl(Apart)]
    static void Native()
    {
        int* items = stackalloc int[1000];
        while (More)
            if (OperatingSystem.IsWindows()) Windows.qsort(items, 1000, sizeof(int), &Compare);
            else qsort(items, 1000, sizeof(int), &Compare);
    }
#endif

    [MethodImpl(Apart)]
    static void Handlers()
    {
        while (More)
        {
            try { try { throw new InvalidOperationException(); } finally { sink = Spin(sink); } }
            catch (InvalidOperationException) { sink = Spin(sink); }
        }
    }

    [MethodImpl(Apart)] static int ReadNull(int[] none) => none.Length;
    [MethodImpl(Apart)] static void Faults() { while (More) try { ReadNull(null); } catch (NullReferenceException) { } }

    [MethodImpl(Fast)]
    static ulong Descend(int depth)
    {
        if (depth > 0) return Descend(depth - 1) + 1;
        while (More) sink = Spin(sink);
        return 0;
    }

    [MethodImpl(Apart)]
    static void Collect()
    {
        var all = new List<object[]>();
        for (int i = 0; i < 300000; i++) all.Add(new object[] { new object() });
        kept = all;
        while (More) GC.Collect();
    }

    [MethodImpl(Apart)]
    static void Compile()
    {
        while (More)
        {
            ParameterExpression x = Expression.Parameter(typeof(long));
            Expression body = x;
            for (long i = 2; i < 150; i++) body = Expression.Condition(Expression.LessThan(x, Expression.Constant(i)), Expression.Divide(x, Expression.Constant(i)), body);
            sink += (ulong)Expression.Lambda<Func<long, long>>(body, x).Compile()(5);
        }
    }

    // Code comes and goes while it is being sampled. It runs for as long as its coming and going takes.
    [MethodImpl(Apart)]
    // By this thread's clock, since on a busy machine the others take any share of the process's time.
    static void Churn(int milliseconds)
    {
        long start = CpuMilliseconds(OfThread), spun = 0;
        for (int round = 0; spun < milliseconds / 2 || round < 20; round++)
        {
            sink = Emit("Brief")(sink);
            var context = new AssemblyLoadContext(null, isCollectible: true);
            MethodInfo spin = context.LoadFromAssemblyPath(typeof(Burn).Assembly.Location).GetType("Burn").GetMethod(nameof(Spin));
            var call = (delegate*<ulong, ulong>)spin.MethodHandle.GetFunctionPointer();
            sink = call(sink);
            long from = CpuMilliseconds(OfThread), until = from + Math.Max(2, from - start - 2 * spun);
            while (CpuMilliseconds(OfThread) < until) sink = call(sink);
            spun += CpuMilliseconds(OfThread) - from;
            context.Unload();
            GC.Collect();
            GC.WaitForPendingFinalizers();
        }
    }

    // Most of its time goes by in the sleep, and most of its CPU time in the burst.
    [MethodImpl(Fast)] static void Burst() { for (int i = 0; i < 20; i++) sink = Spin(sink); }
    [MethodImpl(Fast)] static void Rest() { Thread.Sleep(12); kept = null; }
    [MethodImpl(Fast)] static void Bursts() { while (More) { Burst(); Rest(); } }

    // A thread that the runtime never hears of, in the library that BURN_LIBRARY names.
    static void Foreign(long milliseconds)
    {
        nint thread, start = NativeLibrary.GetExport(NativeLibrary.Load(Environment.GetEnvironmentVariable("BURN_LIBRARY")), "burn_thread");
        if (OperatingSystem.IsWindows())
        {
            Windows.WaitForSingleObject(Windows.CreateThread(null, 0, start, (nint)milliseconds, 0, null), -1);
            return;
        }
        pthread_create(&thread, null, start, (nint)milliseconds);
        pthread_join(thread, null);
    }

    // That library comes and goes while it is being sampled.
    [MethodImpl(Apart)]
    static void Reload()
    {
        while (More)
        {
            nint library = NativeLibrary.Load(Environment.GetEnvironmentVariable("BURN_LIBRARY"));
            var inner = (delegate* unmanaged[Cdecl]<uint, uint>)NativeLibrary.GetExport(library, "burn_inner");
            for (int i = 0; i < 300; i++) sink = inner((uint)sink);
            NativeLibrary.Free(library);
        }
    }

    static void Main(string[] shapes)
    {
        foreach (string shape in shapes)
        {
            string[] parts = shape.Split('=');
            int number = int.Parse(parts[1]);
            end = CpuMilliseconds() + number;
            switch (parts[0])
            {
                case "split": Split(); break;
                case "frameless": Frameless(); break;
                case "stubs": Stubs(); break;
                case "replaced": Replaced(); break;
                case "endless": Endless(); break;
                case "dynamic": Dynamic(); break;
                case "native": Native(); break;
                case "handlers": Handlers(); break;
                case "faults": Faults(); break;
                case "deep": Descend(1000); break;
                case "bottomless": Descend(20000); break;
                case "collect": Collect(); break;
                case "compile": Compile(); break;
                case "churn": Churn(number); break;
                case "bursts": Bursts(); break;
                case "reload": Reload(); break;
                case "leave": Split(); Windows.ExitProcess(7); break;
                case "foreign": Foreign(number); break;
                case "usurp": for (int i = 40; i <= 64; i++) signal(i, 1); Split(); break;
                default: throw new ArgumentException(shape);
            }
        }
        Console.WriteLine("done");
    }
}
