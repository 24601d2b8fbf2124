// Reads the signatures of System.Private.Xml on other threads without end, and checks them. It calls
// that library for the first time only then, and then every millisecond and for each line of its input.
using System;
using System.Linq;
using System.Reflection;
using System.Runtime.CompilerServices;
using System.Threading;

static class Signatures
{
    [MethodImpl(MethodImplOptions.NoInlining)]
    static string Use() => System.Xml.XmlConvert.EncodeName("a b");

    static void Main()
    {
        Module module = Assembly.Load("System.Private.Xml").ManifestModule;
        byte[] Read(int row) => module.ResolveSignature(0x06000001 + row);
        byte[][] right = Enumerable.Range(0, 10_000).Select(Read).ToArray();
        void Check()
        {
            for (int row = 0; ; row = (row + 1) % right.Length)
                if (!Read(row).AsSpan().SequenceEqual(right[row]))
                    Environment.FailFast($"row {row} has changed");
        }
        for (int i = 0; i < 2; i++)
            new Thread(Check) { IsBackground = true }.Start();
        Thread.Sleep(100);
        Use();
        new Thread(() => { for (; ; Thread.Sleep(1)) Use(); }) { IsBackground = true }.Start();
        Console.WriteLine("ready");
        while (Console.ReadLine() != null)
            Console.WriteLine(Use());
    }
}
