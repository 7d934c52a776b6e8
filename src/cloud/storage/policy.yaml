# What an access's IAM user may do: objects in one bucket.
read_only:
  Version: "2012-10-17"
  Statement:
    - Effect: Allow
      Action: [s3:GetBucketLocation, s3:ListBucket, s3:GetObject]
      Resource: ["arn:aws:s3:::${name}", "arn:aws:s3:::${name}/*"]
read_write:
  Version: "2012-10-17"
  Statement:
    - Effect: Allow
      # SeaweedFS refuses the names of the two actions that list uploads, which the pattern covers.
      Action: [s3:GetBucketLocation, "s3:List*", s3:GetObject, s3:PutObject, s3:DeleteObject, s3:AbortMultipartUpload]
      Resource: ["arn:aws:s3:::${name}", "arn:aws:s3:::${name}/*"]
