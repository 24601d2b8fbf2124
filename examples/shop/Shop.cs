// The program that the manual's examples profile. It takes ten orders, or as many as its argument
// says, about a hundred a second. It has a small fault for each view to find.
using System;
using System.Collections.Generic;
using System.IO;
using System.Linq;
using System.Runtime.CompilerServices;
using System.Threading;
using System.Threading.Tasks;

namespace Shop;

sealed record Customer(string Name);

sealed record Order(decimal Total, Customer Customer, string Code);

sealed class Cart
{
    public readonly List<decimal> Prices = [];

    public void Add(decimal price) => Prices.Add(price);
}

sealed class Session
{
    public static readonly Dictionary<int, Session> ById = []; // nothing is ever taken out
    public readonly byte[] Ticket = new byte[4000];
}

static class Db
{
    static readonly TaskCompletionSource answer = new(); // it never comes

    static async Task Query() => await answer.Task;

    public static async Task Load() => await Query();
}

static class Pricing
{
    static readonly Dictionary<string, int> Coupons = new() { ["WELCOME"] = 5, ["SAVE-10"] = 10 };

    static int? Find(string code) => Coupons.TryGetValue(code, out int percent) ? percent : null;

    public static decimal Quote(Order order) =>
        order.Total * (100 - Find(order.Code) ?? throw new KeyNotFoundException("no such coupon")) / 100;
}

static class Invoices
{
    static FileStream Open() => File.OpenRead(typeof(Invoices).Assembly.Location);

    public static decimal Write(Order order)
    {
        FileStream template = Open(); // without `using`, a throw leaves it open
        decimal total = Pricing.Quote(order);
        template.Dispose();
        return total;
    }
}

static class Server
{
    static decimal takings;

    static void Ready() => Console.WriteLine("ready");

    static void Pay(string how, decimal total) => takings += total;

    [MethodImpl(MethodImplOptions.NoInlining)] // as a real one, which is larger, would not be
    static void Buy(int number)
    {
        Session.ById[number] = new Session();
        var cart = new Cart();
        cart.Add(number % 5 == 2 ? 120.50m : 20);
        var order = new Order(cart.Prices.Sum(), new Customer("Ada"), number % 10 == 4 ? "SAVE10" : "WELCOME");
        try
        {
            Pay("card", Invoices.Write(order));
        }
        catch (KeyNotFoundException)
        {
            Pay("cash", order.Total);
        }
    }

    static void Main(string[] args)
    {
        for (int shelf = 0; shelf < 3; shelf++) _ = Db.Load();
        Ready();
        int orders = args.Length > 0 ? int.Parse(args[0]) : 10;
        for (int number = 0; number < orders; number++)
        {
            Buy(number);
            Thread.Sleep(10);
        }
        GC.Collect();
        Console.WriteLine($"{orders} orders came to {takings}");
    }
}
