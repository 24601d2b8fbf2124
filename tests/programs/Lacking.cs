// Its signatures lead to the assembly Gone, which is missing, and to structs of the assembly Changed
// that have become internal. It needs neither to run, and says so if the runtime looks for Gone.
// With GONE or CHANGED defined, this is that assembly.
using System;
using System.Runtime.Loader;

#if GONE
public interface IGone { }
public struct GoneStruct { public int Number; }
#elif CHANGED
#if BEFORE
public
#endif
struct Hidden { public int Number; }

namespace System.Changed
{
#if BEFORE
    public
#endif
    struct Hidden { public int Number; }
}
#else
class Outer : IGone
{
    public enum Kind { First, Second }

    public class Middle
    {
        public enum Deep { Low, High }
    }
}

static unsafe class Lacking
{
    struct Callback { public int Number; public delegate*<void> Code; }

    static Outer.Kind Nested(Outer.Kind kind) => kind;
    static void Deeper(Outer.Middle.Deep deep) { }
    static void Argument(Outer.Kind? maybe) { }
    static void Indirect(ref Outer.Kind kind, Outer.Kind* pointer) { }
    static void Absent(ref GoneStruct gone, ref Callback callback) { }
    static void Denied(Hidden hidden) { }
    static void DeniedToo(System.Changed.Hidden hidden) { }

    // No instruction here names those types.
    static void Main()
    {
        AssemblyLoadContext.Default.Resolving += (_, name) => { Console.WriteLine($"sought {name.Name}"); return null; };
        int one = 1;
        var callback = new Callback { Number = 7 };
        Nested(Outer.Kind.Second);
        Deeper(Outer.Middle.Deep.High);
        ((delegate*<long, void>)(delegate*<Outer.Kind?, void>)&Argument)(0x1_0000_0001);
        Indirect(ref *(Outer.Kind*)&one, (Outer.Kind*)&one);
        Absent(ref *(GoneStruct*)&one, ref callback);
        ((delegate*<int, void>)(delegate*<Hidden, void>)&Denied)(3);
        ((delegate*<int, void>)(delegate*<System.Changed.Hidden, void>)&DeniedToo)(4);
        Console.WriteLine("done");
    }
}
#endif
