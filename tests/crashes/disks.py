"""Where a sweep keeps its project, and how it goes back to the start for each step."""

import shutil
import subprocess

from lastgood.storage import content


class Folder:
    def __init__(self, root):
        self.site, self.saved = root / "site", root / "saved"

    def save(self):
        shutil.copytree(self.site, self.saved)

    def rewind(self):
        shutil.rmtree(self.site)
        shutil.copytree(self.saved, self.site)

    def after_the_stop(self):
        pass


class FolderAndBucket(Folder):
    """The state folder stays the same folder, as lastgood tells a copy of it from the original."""

    def __init__(self, root, bucket):
        super().__init__(root)
        self.bucket = bucket

    def save(self):
        super().save()
        self.objects = self.bucket.everything() if self.bucket else {}

    def rewind(self):
        state = self.site / ".lastgood"
        for path in {*self.site.iterdir(), *state.iterdir()} - {state}:
            content.remove(path)
        shutil.copytree(self.saved, self.site, dirs_exist_ok=True)
        there = self.bucket.everything() if self.bucket else {}
        for key in there.keys() - self.objects.keys():
            self.bucket.delete(key)
        for key, data in self.objects.items() - there.items():
            self.bucket.write(key, data)


class LoopDevice(Folder):
    """ext4 in a file. A copy of it lacks what the kernel has not written yet, as after a power cut."""

    def save(self):
        subprocess.run(["sync", "--file-system", self.site], check=True)
        shutil.copyfile(self.site.with_name("disk"), self.saved)

    def rewind(self):
        self._boot(self.saved.read_bytes())

    def after_the_stop(self):
        self._boot(self.site.with_name("disk").read_bytes())

    def _boot(self, image):
        subprocess.run(["umount", self.site], check=True)
        (disk := self.site.with_name("disk")).unlink()
        disk.write_bytes(image)
        # Without that option, ext4 would cover for a missing flush before a rename.
        subprocess.run(["mount", "-o", "loop,noauto_da_alloc", disk, self.site], check=True)
