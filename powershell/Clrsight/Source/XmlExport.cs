using System;
using System.Collections.Generic;
using System.IO;
using System.IO.Compression;
using System.Linq;
using System.Xml;
using DebugTools.Profiler;

namespace Clrsight
{
    // Writes frames in the XML of DebugTools.
    public sealed class XmlExport
    {
        private const int MaxIndent = 40;

        private readonly Dictionary<MethodInfo, string> ids = new Dictionary<MethodInfo, string>();
        private XmlWriter xml;

        private XmlExport() { }

        // `session` names the file if `path` is a folder, and may be null. An older file stays until the new one is whole.
        public static FileInfo Write(FrameQuery frames, string path, bool raw, ProfilerSession session)
        {
            string extension = raw ? ".xml" : ".gz";
            if (Directory.Exists(path) || path.EndsWith("/") || path.EndsWith(Path.DirectorySeparatorChar.ToString()))
                path = Path.Combine(path, NameFor(session));
            path += path.EndsWith(extension, StringComparison.OrdinalIgnoreCase) ? "" : extension;
            string draft = path + "." + Guid.NewGuid().ToString("N");
            try
            {
                Directory.CreateDirectory(Path.GetDirectoryName(path));
                using (Stream file = CreatePrivate(draft))
                using (Stream stream = raw ? file : new BufferedStream(new GZipStream(file, CompressionMode.Compress), 1 << 16))
                    new XmlExport().Write(stream, frames.Starts);
                if (File.Exists(path))
                    File.Replace(draft, path, null);
                else
                    File.Move(draft, path);
                return new FileInfo(path);
            }
            catch (Exception failure)
            {
                TemporaryFiles.Delete(draft);
                if (failure is IOException || failure is UnauthorizedAccessException)
                    throw new ProfilerException("Cannot write " + path + ": " + failure.Message);
                throw;
            }
        }

        // It holds the program's data, and whoever opened it before a change of its mode could read on.
        // .NET Framework has no such option, and Windows no such modes.
        private static Stream CreatePrivate(string path)
        {
            const int OwnerReadsAndWrites = 0x180;
            Type modes = typeof(File).Assembly.GetType("System.IO.UnixFileMode");
            if (Tool.OnWindows || modes == null)
                return File.Create(path);
            Type type = typeof(File).Assembly.GetType("System.IO.FileStreamOptions");
            object options = Activator.CreateInstance(type);
            type.GetProperty("Mode").SetValue(options, FileMode.CreateNew);
            type.GetProperty("Access").SetValue(options, FileAccess.Write);
            type.GetProperty("UnixCreateMode").SetValue(options, Enum.ToObject(modes, OwnerReadsAndWrites));
            var open = typeof(File).GetMethod("Open", new[] { typeof(string), type });
            try { return (Stream)open.Invoke(null, new[] { path, options }); }
            catch (System.Reflection.TargetInvocationException wrapped) { throw wrapped.InnerException; }
        }

        private static string NameFor(ProfilerSession session)
        {
            string name = session == null ? "" : (session.PID ?? 0) + "_" + (session.LastName ?? "Global") + "_";
            return "StackTrace_" + string.Concat(name.Select(c => char.IsLetterOrDigit(c) || c == '.' || c == '-' ? c : '_')) +
                   DateTime.Now.ToString("yyyy-MM-dd_HHmm'h'", System.Globalization.CultureInfo.InvariantCulture);
        }

        // DebugTools reads no <Methods/> and no <Frames/>, so those always get an end tag.
        private void Write(Stream stream, Frame[] starts)
        {
            using (xml = XmlWriter.Create(stream))
            {
                xml.WriteStartDocument();
                Begin("Root", 0);
                Begin("Methods", 1);
                var taken = new HashSet<ulong>();
                foreach (MethodInfo method in starts.SelectMany(start => start.Walk()).Select(step => step.Key).OfType<MethodFrame>().Select(frame => frame.MethodInfo).Distinct())
                    WriteMethod(method, taken);
                End(1);
                Begin("Frames", 1);
                foreach (IGrouping<RootFrame, Frame> thread in starts.GroupBy(start => start.GetRoot()))
                    WriteThread(thread.Key, thread.SelectMany(start => start is RootFrame ? start.Children : new List<MethodFrame> { (MethodFrame)start }));
                End(1);
                End(0);
            }
        }

        private void Indent(int depth)
        {
            xml.WriteWhitespace("\n" + new string(' ', 2 * Math.Min(depth, MaxIndent)));
        }

        private void Begin(string name, int depth)
        {
            Indent(depth);
            xml.WriteStartElement(name);
        }

        private void End(int depth)
        {
            Indent(depth);
            xml.WriteFullEndElement();
        }

        private void Attribute(string name, string text)
        {
            if (text != null)
                xml.WriteAttributeString(name, Text.Safe(text));
        }

        private void Attribute(string name, byte[] bytes)
        {
            if (bytes != null)
                xml.WriteAttributeString(name, Convert.ToBase64String(bytes));
        }

        // Methods of different sessions may have one id.
        private void WriteMethod(MethodInfo method, HashSet<ulong> taken)
        {
            ulong id = method.FunctionID;
            while (!taken.Add(id))
                id += 1UL << 32;
            Begin(method.GetType().Name, 2);
            Attribute("FunctionID", ids[method] = id.ToString("X"));
            Attribute("MethodName", method.MethodName);
            Attribute("TypeName", method.TypeName);
            Attribute("ModulePath", method.ModulePath);
            if (method is MethodInfoDetailed)
                Attribute("Token", ((MethodInfoDetailed)method).Token.ToString("X"));
            xml.WriteEndElement();
        }

        private void WriteThread(RootFrame root, IEnumerable<MethodFrame> tops)
        {
            const int Top = 3;
            Begin("RootFrame", Top - 1);
            Attribute("ThreadId", XmlConvert.ToString(root.ThreadId));
            Attribute("ThreadName", root.ThreadName);
            Attribute("Incomplete", root.Incomplete);
            int open = 0;
            foreach (KeyValuePair<Frame, int> step in tops.SelectMany(top => top.Walk()))
            {
                while (open > step.Value)
                    End(Top + --open);
                BeginFrame((MethodFrame)step.Key, Top + open);
                if (step.Key.CalleeCount == 0)
                    xml.WriteEndElement();
                else
                    open++;
            }
            while (open >= 0)
                End(Top + --open);
        }

        private void BeginFrame(MethodFrame frame, int depth)
        {
            Begin(frame.GetType().Name, depth);
            xml.WriteAttributeString("FunctionID", ids[frame.MethodInfo]);
            xml.WriteAttributeString("Sequence", XmlConvert.ToString(frame.Sequence));
            if (frame is UnmanagedTransitionFrame)
                Attribute("Kind", ((UnmanagedTransitionFrame)frame).Kind.ToString());
            if (frame is MethodFrameDetailed)
            {
                Attribute("Enter", ((MethodFrameDetailed)frame).Enter);
                Attribute("Leave", ((MethodFrameDetailed)frame).Leave);
            }
        }
    }
}
