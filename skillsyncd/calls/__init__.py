"""The one pipeline that every call goes through, a file a stage."""
