using System;
using System.IO;

namespace Clrsight
{
    // Sessions' recordings. They go when their shell ends, or, if that was killed, when another starts a session.
    internal static class TemporaryFiles
    {
        private const string Prefix = "clrsight-powershell-";

        static TemporaryFiles()
        {
            AppDomain.CurrentDomain.ProcessExit += (sender, e) => Sweep(owner => owner == Tool.OwnId.ToString());
            Sweep(owner => !Processes.IsRunning(owner));
        }

        internal static string NewPath()
        {
            return Path.Combine(Path.GetTempPath(), Prefix + Tool.OwnId + "-" + Guid.NewGuid().ToString("N") + ".clrs");
        }

        internal static void Delete(string path)
        {
            Try(() => File.Delete(path));
        }

        private static void Sweep(Func<string, bool> isDue)
        {
            Try(() =>
            {
                foreach (string file in Directory.GetFiles(Path.GetTempPath(), Prefix + "*-*.clrs"))
                {
                    if (isDue(Path.GetFileName(file).Substring(Prefix.Length).Split('-')[0]))
                        Delete(file);
                }
            });
        }

        private static void Try(Action action)
        {
            try { action(); }
            catch (IOException) { }
            catch (UnauthorizedAccessException) { }
        }
    }
}
