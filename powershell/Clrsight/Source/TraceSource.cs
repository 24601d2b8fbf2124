using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.Linq;
using System.Threading;
using DebugTools.Profiler;

namespace Clrsight
{
    // Where a live session's frames come from, and the trace that is being made of them.
    public abstract class TraceSource
    {
        internal static readonly TimeSpan Patience = TimeSpan.FromSeconds(30);

        internal readonly object Gate = new object();
        internal readonly List<FeedReader> Feeds = new List<FeedReader>();
        internal Trace Open;

        public bool IsTracing
        {
            get { lock (Gate) return Open != null; }
        }

        public long FrameCount
        {
            get { lock (Gate) return Open == null ? 0 : Open.Frames; }
        }

        // Whether the open trace can get no more.
        public virtual bool IsOver
        {
            get { lock (Gate) return Open == null || Open.IsFull; }
        }

        public abstract bool IsDetailed { get; }

        internal MethodInfo[] Methods
        {
            get { lock (Gate) return Feeds.SelectMany(feed => feed.Methods.All).ToArray(); }
        }

        // A trace that is open already goes on.
        public void Begin(long maxFrames, bool watched)
        {
            Queue<MethodFrame> unshown = watched ? new Queue<MethodFrame>() : null;
            if (!IsTracing)
                Start(new Trace(maxFrames) { Unshown = unshown });
            lock (Gate)
                Open.Unshown = unshown;
        }

        public int UnshownCount
        {
            get { lock (Gate) return Open.Unshown.Count; }
        }

        internal MethodFrame[] TakeUnshown(int most)
        {
            lock (Gate)
            {
                var frames = new MethodFrame[Math.Min(most, Open.Unshown.Count)];
                for (int i = 0; i < frames.Length; i++)
                    frames[i] = Open.Unshown.Dequeue();
                return frames;
            }
        }

        // Stops the tracing, and waits for the calls that are on their way. The trace stays open until Finish.
        public abstract void Settle();

        internal abstract void Start(Trace trace);
        internal abstract void Close();

        internal virtual IEnumerable<FeedReader> Contributors
        {
            get { return Feeds; }
        }

        // Has the lock.
        internal virtual void OnMark(string mark) { }

        internal virtual bool IsNews(string warning)
        {
            return true;
        }

        internal ThreadStack[] Finish(List<string> warnings)
        {
            lock (Gate)
            {
                Trace trace = Open;
                Open = null;
                foreach (FeedReader feed in Contributors)
                {
                    foreach (string warning in feed.Warnings.Where(IsNews))
                    {
                        if (feed.IsPartial)
                            trace.Lacks(warning);
                        else
                            warnings.Add(Text.Safe(warning));
                    }
                }
                if (trace.Incomplete != null)
                    warnings.Add("This trace is incomplete: " + Text.Safe(trace.Incomplete));
                return trace.Finish();
            }
        }

        // Null once it is done, or the recording has ended; otherwise why not. An agent listens only a moment after it has started.
        internal string Steer(FeedReader feed, params string[] command)
        {
            for (Stopwatch waited = Stopwatch.StartNew(); ; )
            {
                try
                {
                    if (!feed.HasEnded)
                        Tool.Run(new[] { "ctl", "--", feed.ProcessId.ToString() }.Concat(command).ToArray());
                    return null;
                }
                catch (ProfilerException failure)
                {
                    long batches = feed.Batches;
                    Thread.Sleep(100);
                    if (feed.Batches != batches && !Processes.IsRunning(feed.ProcessId.Value))
                        waited.Restart(); // the process may have ended long before the feed gets there
                    else if (waited.Elapsed.TotalSeconds > 10)
                        return failure.Message;
                }
            }
        }

        // The tool drains a process in passes. One that has the second mark began after the first was made, so it has all
        // calls from before then; and the third mark is in a later pass, so that one has been read whole.
        internal void CatchUp(FeedReader feed)
        {
            string failure = null;
            for (int marks = 0; marks < 3 && failure == null; marks++)
            {
                string mark = "PowerShell " + Guid.NewGuid().ToString("N");
                failure = Steer(feed, "mark", mark) ?? AwaitMark(feed, mark);
            }
            lock (Gate)
            {
                if (failure != null)
                    Open.Lacks("the last calls of process " + feed.ProcessId + " may be missing: " + failure);
            }
        }

        private string AwaitMark(FeedReader feed, string mark)
        {
            lock (Gate)
            {
                while (feed.LastMark != mark && !feed.HasEnded)
                {
                    if (!Monitor.Wait(Gate, Patience))
                        return "its recording has stood still for " + Patience.TotalSeconds + " seconds";
                }
                return null;
            }
        }
    }
}
