using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.IO;
using System.Linq;
using System.Threading;

namespace Clrsight
{
    // The global session's: every process whose agent writes into one folder by itself. Those are never paused.
    public sealed class FolderSource : TraceSource
    {
        private static readonly DateTime Epoch = new DateTime(1970, 1, 1, 0, 0, 0, DateTimeKind.Utc);

        private readonly HashSet<string> folders = new HashSet<string>(), known = new HashSet<string>();
        private readonly HashSet<FeedReader> endedEarlier = new HashSet<FeedReader>();
        private readonly Timer timer;
        private bool closed;

        internal FolderSource()
        {
            AddFolder(Tool.Run("feed", "--folder").TrimEnd('\r', '\n'));
            AddFolder(Environment.GetEnvironmentVariable("CLRSIGHT_OUTPUT"));
            timer = new Timer(state => Look(), null, 100, 100);
        }

        private static long Now
        {
            get { return (DateTime.UtcNow - Epoch).Ticks * 100; }
        }

        public override bool IsDetailed
        {
            get { return true; } // each process has its own setting
        }

        internal override IEnumerable<FeedReader> Contributors
        {
            get { return Feeds.Except(endedEarlier); }
        }

        private static string[] Recordings(string folder)
        {
            try { return Directory.GetFiles(folder, "*.clrs"); }
            catch (IOException) { return new string[0]; }
            catch (UnauthorizedAccessException) { return new string[0]; }
        }

        // Of the files that are there already, only those of running processes count.
        private void AddFolder(string folder)
        {
            lock (Gate)
            {
                if (string.IsNullOrEmpty(folder) || !folders.Add(folder = Path.GetFullPath(folder).TrimEnd('/', '\\')))
                    return;
                foreach (string file in Recordings(folder).Except(known))
                {
                    string[] words = Path.GetFileName(file).Split('-'); // NAME-DATE-TIME-PID-RANDOM
                    if (words.Length >= 5 && Processes.IsRunning(words[words.Length - 2]))
                        Feeds.Add(new FeedReader(this, "--running", "--", file));
                    known.Add(file);
                }
            }
        }

        // A file that cannot be followed stays unknown, so that it is tried again and each trace hears of it.
        private void Look()
        {
            lock (Gate)
            {
                try
                {
                    foreach (string file in folders.SelectMany(Recordings).Where(file => !closed && !known.Contains(file)))
                    {
                        Feeds.Add(new FeedReader(this, "--", file));
                        known.Add(file);
                    }
                }
                catch (ProfilerException failure)
                {
                    if (Open != null)
                        Open.Lacks("a process was not followed: " + failure.Message);
                }
            }
        }

        internal override void Start(Trace trace)
        {
            trace.From = Now;
            lock (Gate)
            {
                endedEarlier.UnionWith(Feeds.Where(feed => feed.HasEnded));
                Open = trace;
            }
            AddFolder(Environment.GetEnvironmentVariable("CLRSIGHT_OUTPUT"));
        }

        public override void Settle()
        {
            FeedReader[] feeds;
            lock (Gate)
            {
                Open.Until = Math.Min(Open.Until, Now);
                Look();
                feeds = Feeds.ToArray();
                for (Stopwatch waited = Stopwatch.StartNew(); feeds.Any(feed => feed.ProcessId == null && !feed.HasEnded); Monitor.Wait(Gate, 1000))
                {
                    if (waited.Elapsed < Patience)
                        continue;
                    Open.Lacks("a process was not followed: nothing came of its recording for " + Patience.TotalSeconds + " seconds");
                    break;
                }
            }
            foreach (FeedReader feed in feeds.Where(feed => feed.ProcessId != null))
                CatchUp(feed);
        }

        internal override void Close()
        {
            timer.Dispose();
            lock (Gate)
                closed = true;
            Feeds.ForEach(feed => feed.Close());
        }
    }
}
