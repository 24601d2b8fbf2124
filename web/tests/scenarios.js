// What a reader does with the page: node scenarios.js NAME ADDRESS <FACTS.json
// The recordings are made by tests/scenarios/test_page.py, which also has the facts from the views.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { withReader } from "./browser.js";

const [name, address] = process.argv.slice(2);
const facts = JSON.parse(readFileSync(0, "utf8"));
const served = address.startsWith("http:");

const SESSION = "Bookshop.Sales.Session";
const STATUS = ".flame-status";
const rangeOf = ([from, to]) => `${from}-${to}`;
const near = (shown, exact, rounding) => assert.ok(Math.abs(shown - exact) < rounding, `${shown} is not ${exact}`);

async function everySection(reader, place = {}) {
    const links = await reader.page.locator(".side a").evaluateAll((all) => all.map(({ hash }) => hash));
    const places = links.map((hash) => ({ section: new URLSearchParams(hash.slice(1)).get("section") }));
    const texts = {};
    for (const each of [
        ...places,
        ...["dominators", "diff", "leaks", "inspect"].map((tab) => ({ section: "heap", tab })),
    ]) {
        await reader.open({ ...each, ...place });
        const text = (texts[each.tab ?? each.section] = await reader.text("#page"));
        assert.doesNotMatch(text, /could not draw|undefined|NaN|\[object/, JSON.stringify(each));
    }
    return texts;
}

async function findings(reader) {
    await reader.open();
    assert.deepEqual(await reader.page.locator(".finding h3").allTextContents(), facts.findings);
    await reader.page
        .locator(".finding", { hasText: `${SESSION} leaks` })
        .getByRole("link", { name: "Show" })
        .click();
    await reader.settle();
    assert.match(
        await reader.text(".panel"),
        /6,000 objects[^]*static Bookshop.Sales.Till.sessions\nDictionary.value\n/,
    );
    await reader.click("link", "Open one");
    assert.match(await reader.text(".panel"), /Customer\s+"customer \d+"/);
    await reader.page.goBack();
    await reader.settle();
    assert.match(await reader.text(".panel"), /6,000 objects/);
}

async function flameGraph(reader) {
    await reader.open({ section: "flame", probe: "calls" });
    assert.equal((await reader.row("Name", "Bookshop.Sales.Till.Login")).Calls, "6,000");

    await reader.click("button", "Exceptions");
    assert.match(await reader.text(STATUS), /All\s+1,200 \(100.0%\)/);
    await reader.press("g", "ArrowDown", "ArrowDown", "ArrowDown", "Enter");
    await reader.page.reload();
    await reader.settle();
    assert.match(await reader.text(STATUS), /Till.Sell\s+1,200/);
    await reader.page.locator(".flame canvas").click({ position: { x: 100, y: 30 } });
    assert.match(await reader.text(STATUS), /Program.Main\s+1,200/);
    await reader.press("i", "g", "ArrowDown");
    assert.match(await reader.text(STATUS), /KeyNotFoundException\s+1,200/);
    await reader.press("ArrowDown");
    assert.match(await reader.text(STATUS), /Till.Charge\s+1,200/);

    await reader.open({ section: "flame", probe: "cpu" });
    const colours = () => reader.page.locator(".flame canvas").evaluate((canvas) => canvas.toDataURL());
    const plain = await colours();
    await reader.search("ranker.distance");
    assert.notEqual(await colours(), plain);
    near(/Found in .* \(([\d.]+)%\)/.exec(await reader.text(STATUS))[1], facts.distancePercent, 0.06);
    await reader.press("g");
    await reader.clickRow("Ranker.Distance");
    await reader.press("Enter");
    assert.match(await reader.text("[aria-selected=true]"), /\/\/ hot/);

    await reader.open({ section: "flame", probe: "alloc", find: "System.Linq." });
    const unfolded = (await reader.rows()).map((row) => row.Name);
    const whole = await reader.text(`${STATUS} .figures`);
    await reader.press("f");
    const folded = (await reader.rows()).map((row) => row.Name);
    assert.ok(
        unfolded.some((each) => /ComputeKeys/.test(each)) && !folded.some((each) => /ComputeKeys/.test(each)),
        `${folded}`,
    );
    assert.equal(await reader.text(`${STATUS} .figures`), whole);
}

async function ranges(reader) {
    await reader.open({ section: "flame", probe: "exceptions" });
    assert.match(await reader.text(".legend"), /Exceptions\s+1,200/);
    await reader.drag(...facts.search.map((ns) => ns / facts.duration));
    assert.match(await reader.text(), /Nothing was recorded here/);
    await reader.click("button", "CPU");
    const names = (await reader.rows()).map((row) => row.Name);
    assert.ok(
        names.includes("Bookshop.Catalog.Ranker.Distance") && !names.includes("Bookshop.Catalog.Importer.Checksum"),
        `${names}`,
    );

    await reader.open({ section: "flame", probe: "exceptions", range: rangeOf(facts.search) });
    await reader.press("c");
    await reader.click("button", "sell 2");
    assert.match(await reader.text(STATUS), /0 before · 400 now · \+400/);
    assert.match(await reader.text(".legend"), /Exceptions\s+400$/);
    assert.equal((await reader.row("Name", "Bookshop.Sales.Till.Charge"))["Total change"], "+400");
    await reader.press("a", "b");
    assert.match(await reader.text(STATUS), /1 before · 1,200 now · \+1,199/);
    assert.equal((await reader.row("Name", "System.InvalidOperationException"))["Self change"], "−1");
    await reader.open({ section: "flame", probe: "exceptions", before: "baseline", thread: 1 });
    assert.equal(/Whole baseline/.test(await reader.text()), served);

    // Shares are of what the range has.
    await reader.open({ section: "gc", range: rangeOf([facts.gc - 1, facts.gc + 1]) });
    assert.deepEqual(await reader.page.locator("main .share small").allTextContents(), ["100.0%"]);

    await reader.open({ section: "exceptions" });
    await reader.click("button", "sell 2");
    assert.equal((await reader.rows())[0].Thrown, served ? "400" : "1,200");
    assert.equal(/Whole recording/.test(await reader.text()), !served);
    await reader.click("link", "Heap");
    assert.equal((await reader.row("Type", SESSION)).Objects, "4,000");
    await reader.open({ section: "events", find: "mark", range: reader.place.range });
    assert.equal((await reader.rows())[0].Name, "sell 2");

    await reader.press("a", "r", "ArrowRight", "ArrowRight");
    await reader.page.waitForURL(/range=[1-9]\d*-\d+/);
}

async function trace(reader) {
    await reader.open({ section: "trace" });
    assert.ok((await reader.rows()).length < 60);
    await reader.press("g", "End");
    assert.equal(
        await reader.page.locator("[aria-selected=true]").getAttribute("aria-rowindex"),
        String(facts.calls + 1),
    );
    await reader.press("Home", "ArrowLeft");
    assert.match((await reader.rows())[0].Call, /^Program.Main\(\)/);
    assert.ok(!(await reader.rows()).some((row) => /Program.Work/.test(row.Call)));
    await reader.press("ArrowRight");
    await reader.search("SAVE10", served ? "Value" : undefined);
    assert.equal(
        (await reader.rows()).filter((row) => /^Till.Charge\(.*threw KeyNotFoundException$/.test(row.Call)).length,
        3,
    );
    await reader.clickRow("Till.Charge");
    // Neither number survives being a double.
    assert.match(await reader.text(".panel"), /Price 12.50\n[^]*card 9007199254740993\n/);
    if (served) return;
    await reader.search("false");
    assert.match((await reader.rows()).at(-1).Call, /^Program.Work\(.*= false$/);
}

async function heap(reader) {
    await reader.open({ section: "heap" });
    await reader.click("button", "Objects");
    assert.equal((await reader.rows())[0].Type, "System.String");
    await reader.choose("Grouping", "namespace");
    assert.equal((await reader.row("Type", "Bookshop.Sales 3 types")).Objects, "12,001"); // with a class of lambdas
    await reader.choose("Grouping", "assembly");
    await reader.clickRow("Bookshop.dll");
    await reader.press("ArrowRight");
    assert.equal((await reader.row("Type", "Bookshop.Catalog.Book")).Objects, "3,000");

    await reader.click("button", "Dominators");
    const tile = (text) => reader.page.locator(".tile", { hasText: text }).first();
    const area = async (text) =>
        tile(text)
            .boundingBox()
            .then(({ width, height }) => width * height);
    assert.ok((await area("Dictionary<Int32, Session>")) > 10 * (await area("List<")));
    await tile("Session × 6,000").waitFor();
    await tile("Dictionary<Int32, Session>").dblclick({ position: { x: 20, y: 8 } });
    await reader.settle();
    assert.match(await reader.text(".panel"), /static Bookshop.Sales.Till.sessions[^]*_count\s+6000/);
    assert.match(await reader.text(".crumbs"), /Dictionary<Int32, Session>$/);

    await tile("Cart × 6,000").click({ position: { x: 20, y: 8 } });
    await reader.settle();
    assert.match(await reader.text(".panel"), /The largest of 6,000[^]*Preview\s+Byte\[\]/);
    await reader.click("link", "What it retains");
    if (served) assert.equal((await reader.row("Type", "Bookshop.Sales.Cart")).Objects, "1");
    else assert.match(await reader.text(), /left out of the offline file/);

    await reader.click("button", "Changes");
    assert.equal((await reader.row("Type", SESSION)).Objects, "+6,000");
    await reader.click("button", "Leaks");
    assert.match((await reader.row("Type", SESSION))["Held by"], /Till.sessions/);

    await reader.open({ section: "heap", tab: "dominators", snapshot: 1 });
    assert.equal(/left out of the offline file[^]*clrsight view/.test(await reader.text()), !served);
}

async function partOfMemory(reader) {
    await reader.open({ section: "memory", limit: 2 });
    near(/^([\d.]+) MB resident/.exec(await reader.text(".owners"))[1], facts.residentMegabytes, 0.51);
    assert.doesNotMatch(await reader.text("main .table"), /%/);

    // Only Wine keeps an owner's resident bytes back, so they are taken out of the answer here.
    await reader.page.route(/w=memory&w=--limit&w=9999/, async (route) => {
        const json = await (await route.fetch()).json();
        for (const row of json.rows) if (row.path !== "unidentified") row.resident_bytes = null;
        await route.fulfill({ json });
    });
    await reader.open({ section: "memory", limit: 9999 });
    assert.equal((await reader.row("Owner", "managed")).Resident, "–");
}

async function tables(reader) {
    await reader.open({ section: "memory" });
    near(/^([\d.]+) MB resident/.exec(await reader.text(".owners"))[1], facts.residentMegabytes, 0.51);
    assert.match(await reader.text(".owners"), /resident in Bookshop \(pid \d+\), snapshot 5 at /);
    if (served) await partOfMemory(reader);
    await reader.open({ section: "memory" });
    await reader.search("managed/gen2");
    assert.deepEqual(
        (await reader.rows()).map((row) => row.Owner),
        ["managed", "gen2"],
    );
    await reader.open({ section: "dispose", tab: "stack", find: "Receipt" });
    assert.equal((await reader.rows())[0].Created, "60");
    await reader.clickRow("Receipt");
    assert.match(await reader.text(".chain"), /Till.Sell\nBookshop.Sales.Till.Print/);
    await reader.open({ section: "native" });
    assert.equal((await reader.row("Taken in", "Bookshop.Sales.Till.Print")).Held, "900 kB");
    await reader.press("1", "]");
    assert.equal(reader.place.section, "flame");

    const ground = () => reader.page.evaluate(() => getComputedStyle(document.body).backgroundColor);
    const light = await ground();
    await reader.press("d");
    assert.notEqual(await ground(), light);
}

const scenarios = {
    async tour(reader) {
        for (const part of [findings, flameGraph, ranges, trace, heap, tables]) await part(reader);
    },

    async sections(reader) {
        await reader.open();
        await everySection(reader);
        await everySection(reader, { range: rangeOf(facts.search), thread: 1, theme: "dark" });
        const junk = [
            "range",
            "before",
            "probe",
            "snapshot",
            "of",
            "sort",
            "limit",
            "zoom",
            "line",
            "group",
            "object",
            "root",
            "depth",
        ];
        await everySection(reader, Object.fromEntries(junk.map((key) => [key, "constructor"])));
    },

    async awkward(reader) {
        const texts = [
            "</script><b>&amp;",
            `say "hi" and 'bye' \\`,
            "two\\nlines\\r\\tend",
            "\\u001b[31mred",
            "%s%n{0}😀",
        ];
        await reader.open({ section: "trace", [served ? "method" : "find"]: "Take" });
        const calls = (await reader.rows()).map((row) => row.Call);
        for (const text of [...texts, "nul\\u0000inside"])
            assert.ok(calls.includes(`Program.Take(text: "${text}")`), text);
        assert.ok(
            calls.some((call) => /x…\s\(cut; 100,000 in all\)/.test(call)),
            `${calls}`,
        );

        // A letter's late write to the address must not undo a link that is followed meanwhile.
        await reader.open({ section: "gc" });
        await reader.page.getByRole("searchbox").evaluate((box) => {
            const later = window.setTimeout;
            let write;
            window.setTimeout = (task) => (write = task);
            box.value = "x";
            box.dispatchEvent(new Event("input"));
            window.setTimeout = later;
            location.hash = "section=events";
            write();
        });
        await reader.settle();
        assert.deepEqual(reader.place, { section: "events" });

        await reader.open({ section: "events", find: "thread_start" });
        for (const text of texts) await reader.row("Name", text);
        await reader.open({ section: "heap", find: "script" });
        await reader.clickRow("script");
        assert.match(await reader.text(".panel > header h3"), /^<\/script><b>.*amp;$/);
        await reader.open({ section: "heap", find: "Ящик" });
        assert.equal((await reader.row("Type", "AwkwardNames.Ящик")).Objects, "7");
        await reader.open({ section: "heap", find: "AWrapper" });
        assert.match((await reader.rows())[0].Type, /…$/);
        await reader.open({ section: "flame", probe: "calls", find: "計算" });
        assert.equal((await reader.rows())[0].Calls, "5");

        await reader.open();
        assert.ok((await reader.text(".top .file")).includes("<img src=x>"));
        assert.equal(await reader.page.locator("img").count(), 0);
    },

    async cutShort(reader) {
        await reader.open();
        assert.match(await reader.text(".top"), /Incomplete/);
        for (const section of ["findings", "flame", "trace", "events"]) {
            await reader.open({ section });
            assert.match(await reader.text(), /Incomplete/, section);
        }
        if (!served) return;
        await reader.open({ section: "events", limit: 2 });
        assert.match(await reader.text(), /Cut short Only the first 2 rows/);
        await reader.click("button", "Load up to 10,000");
        assert.doesNotMatch(await reader.text(), /Only the first/);
    },

    async unknowns(reader) {
        await reader.open({ section: "trace" });
        assert.match((await reader.rows())[0].Call, /^Flight.Main.*entered earlier$/);
        await reader.clickRow("Flight.Main");
        assert.match(await reader.text(".panel"), /Start\s+not recorded/);
        assert.ok(await reader.page.getByRole("button", { name: "Select the time of this call" }).isDisabled());

        await reader.open({ section: "flame", probe: "calls", before: "baseline" });
        assert.match(await reader.text(), /One recording has times, and the other only numbers of calls/);
        await reader.open({ section: "flame", probe: "exceptions", before: "baseline" });
        assert.match(await reader.text(), /The baseline: this recording was made without --exceptions/);
    },

    async twoProcesses(reader) {
        await reader.open({ section: "heap", tab: "dominators" });
        assert.ok((await reader.rows()).length > 0);
        await reader.open({ section: "heap", find: "Ящик" });
        for (const option of ["0", "1"]) {
            await reader.choose("Snapshot", option);
            assert.equal((await reader.row("Type", "AwkwardNames.Ящик")).Objects, "7");
        }
        await reader.open({ section: "flame", probe: "calls", find: "計算", range: "1-2" });
        assert.match(await reader.text(), /Whole recording When each of these calls was made is not recorded/);
        assert.equal((await reader.rows())[0].Calls, "10");
        if (served) await reader.choose("Process", String(facts.pid));
        assert.equal((await reader.rows())[0].Calls, served ? "5" : "10");
        await reader.open({ section: "calls", find: "計算", range: "1-2" });
        assert.match(await reader.text(), /Whole recording When each of these calls was made is not recorded/);
        assert.equal((await reader.rows())[0].Calls, "10");
        await reader.open({ section: "events", find: "process_start" });
        assert.equal((await reader.row("Process", String(facts.pid))).Kind, "process_start");
        assert.match((await everySection(reader)).trace, /Record with --calls/);
    },

    async pulled(reader) {
        await reader.open();
        assert.match(await reader.text("#page"), /600 exceptions were thrown within .* of process time/);
        const texts = await everySection(reader);
        assert.match(texts.exceptions, /600[^]*sold out/);
        assert.match(texts.memory, /managed/);
        assert.match(texts.gc, /not in a pulled recording/);
        assert.doesNotMatch(texts.flame, /All threads|pulled recording has/);
        await reader.open({ section: "flame", probe: "exceptions" });
        assert.match(await reader.text(STATUS), /All\s+900 \(100.0%\)/);
    },

    async live(reader) {
        await reader.open({ section: "heap", find: "Catalog.Book" });
        assert.match(await reader.text(".top"), /Live/);
        assert.match(await reader.text(), /There is no snapshot/);
        await reader.click("button", "Snapshot");
        await reader.page.getByRole("row", { name: /3,000 Bookshop.Catalog.\s?Book Bookshop.dll/ }).waitFor();

        await reader.open({ section: "gc", find: "induced" });
        const before = (await reader.rows()).length;
        await reader.click("button", "Collect");
        await reader.page.locator("main [aria-selected]").nth(before).waitFor();

        process.kill(facts.pid, "SIGTERM");
        await reader.page.getByRole("button", { name: "Live" }).waitFor({ state: "detached" });
        assert.equal(await reader.page.getByRole("button", { name: "Collect" }).count(), 0);
    },
};

await withReader(address, scenarios[name]);
