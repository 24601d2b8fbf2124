// What the examples of docs/api.md take for granted. A test puts each example in the place of its number.
// EXAMPLE 0 USING
using System;
using System.Collections.Generic;
using System.Runtime.CompilerServices;
using System.Threading.Tasks;
using Xunit;

namespace Shop;

static class Theme
{
    public static event Action Changed;
    public static void Change() => Changed?.Invoke();
}

class EditorView
{
    public EditorView() => Theme.Changed += Repaint;
    void Repaint() { }
}

class Parser
{
    public async Task<string[]> ParseAsync(string text)
    {
        await Task.Yield();
        return text.Split(',');
    }
}

class Examples
{
    readonly Parser parser = new();
    readonly string sample = "a,b,c";

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void OpenAndCloseEditors(int count)
    {
        while (count-- > 0) _ = new EditorView();
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Checkout() => Theme.Change();

    // EXAMPLE 0

    static void Sizes()
    {
        // EXAMPLE 1
    }

    async Task Allocations()
    {
        // EXAMPLE 2
        Console.WriteLine(scope.Bytes > 0);
    }

    static void Steering()
    {
        // EXAMPLE 3
    }

    static void Recording()
    {
        // EXAMPLE 4
    }

    static void Main(string[] args)
    {
        try
        {
            switch (args[0])
            {
                case "editors": new Examples().ClosedEditorsAreFreed(); break;
                case "sizes": Sizes(); break;
                case "allocations": new Examples().Allocations().Wait(); break;
                case "steering": Steering(); break;
                case "recording": Recording(); break;
            }
        }
        catch (TooManyAliveException failure)
        {
            Console.WriteLine($"{failure.GetType()} : {failure.Message}");
        }
    }
}
