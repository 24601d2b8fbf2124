// Prints the line and the IL offset from which each kind of statement makes a call.
using System;
using System.Diagnostics;
using System.Runtime.CompilerServices;

public class Statements
{
    static int shared;
    static volatile int watched;
    int own;

    [MethodImpl(MethodImplOptions.NoInlining)]
    static int Here()
    {
        var caller = new StackFrame(1, true);
        Console.WriteLine($"{caller.GetFileLineNumber()} {caller.GetILOffset()}");
        return 1;
    }

    static void Take(int first, long second) { }

    int Stores<T>(int given, ref int pointed, T[] items, T item, out Guid empty) where T : IComparable<T>
    {
        int local = Here();
        given = Here() + local;
        pointed = Here() * given;
        own = Here();
        shared = Here();
        watched = Here();
        local += watched + Here();
        items[Here()] = item;
        empty = default;
        Take(Here(), Here());
        new int[] { Here(), Here() }[0]++;
        GC.KeepAlive(new System.Collections.Generic.List<int>(Here()) { Here(), Here() });
        local = Here() + item.CompareTo(item);
        return local +
               Here();
    }

    static void Flow(int turns)
    {
        for (int i = Here(); i < turns + Here(); i += Here())
        {
            switch (i * Here())
            {
                case 1: Here(); break;
                case 2: shared = i > Here() ? Here() : 0; continue;
                case 3: Here(); break;
            }
        }
        try
        {
            throw new ArgumentException(Here().ToString());
        }
        catch (Exception failure) when (failure.Message.Length == Here())
        {
            Here();
        }
        finally
        {
            Here();
        }
        Here();
    }

    static void Main()
    {
        int pointed = 0;
        new Statements().Stores(1, ref pointed, new int[2], 0, out _);
        Flow(3);
    }
}
