using System;
using System.ComponentModel;
using System.Diagnostics;
using System.IO;
using System.Linq;
using System.Text.RegularExpressions;
using System.Threading;
using DebugTools.Profiler;

namespace DebugTools.Profiler
{
    public sealed class ProfilerTarget
    {
        internal Clrsight.ToolProcess Recorder;

        // Null if it had exited before it could be opened.
        public Process Process { get; internal set; }

        // These two are for Linux, where a launched program gets pipes in place of a new console.
        public void WriteLine(string line)
        {
            byte[] bytes = System.Text.Encoding.UTF8.GetBytes(line + "\n");
            Recorder.Process.StandardInput.BaseStream.Write(bytes, 0, bytes.Length);
            Recorder.Process.StandardInput.BaseStream.Flush();
        }

        public string GetOutput()
        {
            return Recorder.Said;
        }
    }
}

namespace Clrsight
{
    // One process that `clrsight run` or `clrsight attach` records for as long as the session lasts, paused between traces.
    public sealed class ProcessSource : TraceSource
    {
        private readonly StartOptions options;
        private readonly ToolProcess recorder;
        private readonly ProfilerTarget target = new ProfilerTarget();
        private volatile FeedReader feed;
        private volatile bool gaveUp;
        private string losses = "";
        private bool isEnding;
        private readonly string endingMark = "PowerShell " + Guid.NewGuid().ToString("N");

        internal readonly string RecordingPath = TemporaryFiles.NewPath();

        internal ProcessSource(StartOptions options)
        {
            this.options = options;
            Open = options.TraceStart ? new Trace(options.MaxFrames) : null;
            target.Recorder = recorder = new ToolProcess(options.Command(RecordingPath));
            recorder.Collect(recorder.Process.StandardOutput);
            new Thread(AwaitRecording) { IsBackground = true }.Start();
        }

        // The file appears when the first .NET process has reported in.
        private void AwaitRecording()
        {
            while (!File.Exists(RecordingPath) && !recorder.Process.WaitForExit(20))
                continue;
            try
            {
                lock (Gate)
                {
                    if (File.Exists(RecordingPath))
                        Feeds.Add(feed = new FeedReader(this, "--", RecordingPath));
                    while (feed != null && feed.ProcessId == null && !feed.HasEnded)
                        Monitor.Wait(Gate);
                    target.Process = ProcessId == null ? null : Processes.Open(ProcessId.Value);
                }
            }
            catch (ProfilerException)
            {
                recorder.Kill();
            }
            gaveUp = ProcessId == null;
            HasReported = !gaveUp;
        }

        public bool HasReported { get; private set; }

        // Throws if no process ever will report in.
        public bool AwaitProcess(int milliseconds)
        {
            if (!HasReported && !gaveUp)
                Thread.Sleep(milliseconds);
            if (gaveUp && feed != null)
                throw new ProfilerException("The process was started, but " + string.Join("; ", feed.Warnings));
            if (gaveUp)
                throw new ProfilerException(recorder.AwaitFailure() ?? "The program ended before any .NET process had reported in.");
            return HasReported;
        }

        internal int? ProcessId
        {
            get { return feed == null ? null : feed.ProcessId; }
        }

        internal string ProcessName
        {
            get { return feed == null ? null : feed.ProcessName; }
        }

        // A depth of 0 is the session's own.
        internal object ReadStaticField(string name, int depth)
        {
            string[] flags = { "ctl", "--format=feed", StartOptions.ValuesFlag(depth == 0 ? options.ValueDepth : depth) };
            string[] operands = { "--", ProcessId.ToString(), "static", name };
            return FeedReader.ReadValue(new ToolProcess(Tool.Command(flags.Concat(options.ValueFlags()).Concat(operands))));
        }

        internal ProfilerTarget Target
        {
            get { return target; }
        }

        internal bool IsAlive
        {
            get
            {
                try { return HasReported ? !feed.ProcessHasExited && target.Process != null && !target.Process.HasExited && !Processes.IsZombie(ProcessId.Value) : !gaveUp; }
                catch (Win32Exception) { return !feed.HasEnded; } // it may not be looked at
            }
        }

        public override bool IsDetailed
        {
            get { return options.Detailed; }
        }

        public override bool IsOver
        {
            get { return base.IsOver || gaveUp || (feed != null && feed.HasEnded); }
        }

        internal override void Start(Trace trace)
        {
            if (!AwaitProcess(0) || !IsAlive)
                throw new ProfilerException(IsAlive ? "No .NET process has reported in yet. Try again when Get-DbgProfiler shows its PID."
                    : "Process " + ProcessId + " has exited, and cannot be traced. Start another with Start-DbgProfiler.");
            if (feed.HasEnded)
                throw new ProfilerException("The recording of process " + ProcessId + " has ended: " +
                                            Text.Safe(string.Join("; ", feed.Warnings.Where(IsNews))) + ". Start a new session.");
            lock (Gate)
            {
                Open = trace;
                isEnding = false;
            }
            string failure = Steer(feed, "resume");
            if (failure == null)
                return;
            lock (Gate)
                Open = null;
            throw new ProfilerException(failure);
        }

        public override void Settle()
        {
            if (!HasReported)
                return;
            string failure = Steer(feed, "mark", endingMark) ?? Steer(feed, "pause");
            if (failure == null)
                CatchUp(feed);
            bool lost = failure == null && HasLostMore();
            lock (Gate)
            {
                if (failure != null)
                    Open.Lacks("its last calls may be missing, and it is still being traced: " + failure);
                if (lost)
                    Open.Lacks("the recording could not keep up, and calls were dropped");
            }
        }

        // The agent marks each pause. One that comes before this session's own mark is somebody else's.
        internal override void OnMark(string mark)
        {
            isEnding |= mark == endingMark;
            if (mark == "pause" && Open != null && !isEnding)
                Open.Lacks("the process was paused during it, by another session or by `clrsight ctl`");
        }

        // A feed shows a gap only where a call follows it. If the process has ended, the feed has the count.
        private bool HasLostMore()
        {
            try
            {
                string before = losses, status = feed.HasEnded ? "" : Tool.Run("ctl", ProcessId.ToString(), "status");
                losses = string.Concat(Regex.Matches(status, @"\d+ calls lost").Cast<Match>());
                return losses != "" && losses != before;
            }
            catch (ProfilerException)
            {
                return false;
            }
        }

        // The pauses, and the patterns that the user did not write, are this module's own doing.
        internal override bool IsNews(string warning)
        {
            return !warning.Contains("was paused for a time") &&
                   !ModulePatterns.Defaults.Any(pattern => warning.StartsWith("--exclude '" + pattern + "' matched no", StringComparison.Ordinal));
        }

        // The tool takes a launched process with it, and leaves one that it has attached to.
        internal override void Close()
        {
            recorder.Kill();
            while (!HasReported && !gaveUp)
                Thread.Sleep(10);
            if (feed != null)
                feed.Close();
            for (Stopwatch waited = Stopwatch.StartNew(); options.Id == 0 && IsAlive && waited.Elapsed.TotalSeconds < 10; )
                Thread.Sleep(10);
            TemporaryFiles.Delete(RecordingPath);
        }
    }
}
