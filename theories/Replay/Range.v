(** * Ranges with a stride
    Not trusted. They estimate a term in one launch, for all values of its variables at once. The stride
    keeps an offset aligned, and a counter that wraps around in its class. search/refute mirrors this file. *)
From Coq Require Import ZArith List Bool Lia.
From Cuq Require Import Term Tables SparseLaunch.
Local Open Scope Z_scope.

(** The numbers from [least] to [most] in steps of [stride]. As an estimate, [None] is any number. *)
Record range : Set := Range { least : Z; most : Z; stride : Z }.

Definition exactly (n : Z) : option range := Some (Range n n 0).

Definition between (low high step : Z) : option range := Some (Range low high (if low =? high then 0 else step)).

Definition only (a : option range) : option Z :=
  match a with Some (Range low high _) => if low =? high then Some low else None | None => None end.

Definition divides (a b : Z) : bool := if a =? 0 then b =? 0 else b mod a =? 0.

Definition includes (wide : range) (narrow : option range) : bool :=
  match narrow with
  | Some (Range low high step) =>
      (least wide <=? low) && (high <=? most wide) && divides (stride wide) step &&
      divides (stride wide) (low - least wide) && divides (stride wide) (most wide - least wide)
  | None => false
  end.

Definition sum (a b : option range) : option range :=
  match a, b with
  | Some x, Some y => Some (Range (least x + least y) (most x + most y) (Z.gcd (stride x) (stride y)))
  | _, _ => None
  end.

Definition scaled (factor : Z) (a : option range) : option range :=
  match a with
  | Some (Range low high step) =>
      Some (if 0 <=? factor then Range (factor * low) (factor * high) (factor * step)
            else Range (factor * high) (factor * low) (- factor * step))
  | None => None
  end.

Definition difference (a b : option range) : option range := sum a (scaled (-1) b).

Definition remainder (a : option range) (divisor : Z) : option range :=
  match a with
  | Some (Range low high step) =>
      if (0 <=? low) && (high <? divisor) then a
      else let g := Z.gcd step divisor in between (low mod g) (low mod g + divisor - g) g
  | None => between 0 (divisor - 1) 1
  end.

Definition loose_remainder (a divisors : option range) : option range :=
  match divisors with
  | Some (Range (Zpos low) high _) =>
      match a with
      | Some r => if (0 <=? least r) && (most r <? Zpos low) then a else between 0 (high - 1) 1
      | None => between 0 (high - 1) 1
      end
  | _ => None
  end.

Definition quotient (a : option range) (divisor : Z) : option range :=
  match a with Some (Range low high _) => between (low / divisor) (high / divisor) 1 | None => None end.

Definition wrapped (ty : type) (a : option range) : option range :=
  match range_of ty with
  | Some (low, count) => sum (remainder (sum a (exactly (- low))) count) (exactly low)
  | None => a
  end.

(** Whether all of the numbers are other than zero, or none is. *)
Definition truth (a : option range) : option bool :=
  match a with
  | Some (Range low high step) =>
      if (0 <? low) || (high <? 0) || negb (divides step low) then Some true
      else if low =? high then Some false else None
  | None => None
  end.

Definition of_truth (b : option bool) : option range :=
  match b with Some b => exactly (Z.b2z b) | None => between 0 1 1 end.

Definition at_least (bound : Z) (a : option range) : option bool :=
  match a with
  | Some (Range low high _) => if bound <=? low then Some true else if high <? bound then Some false else None
  | None => None
  end.

(** A connective whose result is [decisive] as soon as one operand is. *)
Definition connect (decisive : bool) (p q : option bool) : option bool :=
  match p, q with
  | Some x, Some y => Some (if decisive then x || y else x && y)
  | Some x, None | None, Some x => if eqb x decisive then Some x else None
  | None, None => None
  end.

Definition longest_pattern : Z := 64.

(** Away from the patches, one period of offsets gives every value. *)
Definition estimate_initial (b : buffer) (ty : type) (offsets : option range) : option range :=
  match offsets with
  | Some (Range low high step) =>
      if (period b <=? longest_pattern) &&& unpatched b low (high + size_of ty) then
        let value i := wrap ty (little_endian (pattern_byte b) (low + i * step) (Z.to_nat (size_of ty))) in
        let values := map value (span 0 (period b)) in
        between (fold_right Z.min (value 0) values) (fold_right Z.max (value 0) values) 1
      else None
  | None => None
  end.

Definition estimate_inexact (s : sparse_launch) (op : operator) (a b c : option range) : option range :=
  match op with
  | OpAdd => sum a b
  | OpSub => difference a b
  | OpMul => match only a, only b with Some n, _ => scaled n b | _, Some n => scaled n a | _, _ => None end
  | OpDiv => match only b with Some (Zpos d) => quotient a (Zpos d) | _ => None end
  | OpMod => match only b with Some (Zpos d) => remainder a (Zpos d) | _ => loose_remainder a b end
  | OpLess => of_truth (at_least 1 (difference b a))
  | OpAtMost => of_truth (at_least 0 (difference b a))
  | OpEqual => of_truth (option_map negb (truth (difference a b)))
  | OpNot => of_truth (option_map negb (truth a))
  | OpAnd => of_truth (connect false (truth a) (truth b))
  | OpOr => of_truth (connect true (truth a) (truth b))
  | OpIf => match truth a with Some true => b | Some false => c | None => None end
  | OpInitial allocation ty => estimate_initial (buffer_of s allocation) ty a
  | _ => None
  end.

(** [L] is [launch_of s], which is too slow to compute at each use. *)
Definition estimate_apply (s : sparse_launch) (L : launch) (op : operator) (a b c : option range) : option range :=
  match only a, only b, only c with
  | Some x, Some y, Some z => exactly (compute (contents L) op x y z)
  | _, _, _ => estimate_inexact s op a b c
  end.

Fixpoint estimate (s : sparse_launch) (L : launch) (vars : positive -> option range) (t : term) : option range :=
  match t with
  | Const n => exactly n
  | Var x => vars x
  | Input i => exactly (input L i)
  | Apply op a b c => estimate_apply s L op (estimate s L vars a) (estimate s L vars b) (estimate s L vars c)
  end.

(** ** Soundness *)

Definition lies_in (n : Z) (a : option range) : Prop :=
  match a with
  | Some (Range low high step) => low <= n <= high /\ (step | n - low) /\ (step | high - low)
  | None => True
  end.

Definition agrees (b : bool) (guess : option bool) : Prop :=
  match guess with Some known => b = known | None => True end.

Lemma exactly_sound (n : Z) : lies_in n (exactly n).
Proof. split; [lia|]. split; exists 0; lia. Qed.

Lemma between_sound (n low high step : Z) : lies_in n (Some (Range low high step)) -> lies_in n (between low high step).
Proof.
  unfold between. destruct (Z.eqb_spec low high); [|easy]. intros [inside _]. split; [easy|]. split; exists 0; lia.
Qed.

Lemma interval_sound (n low high : Z) : low <= n <= high -> lies_in n (between low high 1).
Proof. intros inside. apply between_sound. split; [easy|split; apply Z.divide_1_l]. Qed.

Lemma only_sound {n m : Z} {a : option range} : lies_in n a -> only a = Some m -> n = m.
Proof.
  destruct a as [[low high step]|]; [|easy]. cbn. intros [inside _]. destruct (Z.eqb_spec low high); intros [=]. lia.
Qed.

Lemma divides_iff (a b : Z) : divides a b = true <-> (a | b).
Proof.
  unfold divides. destruct (Z.eqb_spec a 0) as [->|other]; rewrite Z.eqb_eq; [|now apply Z.mod_divide].
  split; [now intros ->|apply Z.divide_0_l].
Qed.

Lemma includes_sound (n : Z) (wide : range) (a : option range) :
  includes wide a = true -> lies_in n a -> lies_in n (Some wide).
Proof.
  destruct a as [[low high step]|], wide as [first last gap]; [|easy]. cbn [includes lies_in least most stride].
  rewrite !andb_true_iff, !Z.leb_le, !divides_iff.
  intros [[[[above below] [p ->]] [q aligned]] whole] (inside & [r on] & _).
  split; [lia|]. split; [exists (r * p + q); lia|easy].
Qed.

Lemma sum_sound {m n : Z} {a b : option range} : lies_in m a -> lies_in n b -> lies_in (m + n) (sum a b).
Proof.
  destruct a as [[low high step]|], b as [[first last gap]|]; try easy. cbn [sum lies_in least most stride].
  destruct (Z.gcd_divide_l step gap) as [p left], (Z.gcd_divide_r step gap) as [q right].
  revert left right. generalize (Z.gcd step gap). intros g -> -> (here & [i ?] & [j ?]) (there & [u ?] & [v ?]).
  split; [lia|]. split; [exists (i * p + u * q)|exists (j * p + v * q)]; lia.
Qed.

Lemma scaled_sound (factor : Z) {n : Z} {a : option range} : lies_in n a -> lies_in (factor * n) (scaled factor a).
Proof.
  destruct a as [[low high step]|]; [|easy]. cbn [scaled]. intros (inside & [i on] & [j whole]).
  destruct (Z.leb_spec 0 factor); (split; [clear on whole; nia|]);
    apply (f_equal (Z.mul factor)) in on, whole; split; [exists i|exists j|exists (j - i)|exists j]; lia.
Qed.

Lemma difference_sound {m n : Z} {a b : option range} : lies_in m a -> lies_in n b -> lies_in (m - n) (difference a b).
Proof. intros first second. replace (m - n) with (m + -1 * n) by lia. now apply sum_sound, scaled_sound. Qed.

Lemma remainder_sound (divisor : Z) {n : Z} {a : option range} :
  0 < divisor -> lies_in n a -> lies_in (n mod divisor) (remainder a divisor).
Proof.
  intros positive. pose proof (Z.mod_pos_bound n divisor positive) as bounded.
  destruct a as [[low high step]|]; cbn [remainder]; [|intros _; apply interval_sound; lia].
  intros inside. destruct andb eqn:small.
  { apply andb_prop in small as [above%Z.leb_le below%Z.ltb_lt]. rewrite Z.mod_small; [easy|]. destruct inside. lia. }
  destruct inside as (_ & [i on] & _), (Z.gcd_divide_l step divisor) as [p left], (Z.gcd_divide_r step divisor)
    as [q right].
  pose proof (Z.gcd_nonneg step divisor) as natural. revert left right natural. generalize (Z.gcd step divisor).
  intros g left right natural. assert (proper : 0 < g) by (destruct (Z.eq_dec g 0) as [->|]; lia).
  pose proof (Z.mod_pos_bound low g proper) as residue.
  assert (aligned : (g | n mod divisor - low mod g)).
  { rewrite !Z.mod_eq by lia. generalize (n / divisor) (low / g). intros u v. exists (i * p - q * u + v). subst. lia. }
  apply between_sound. split; [|split; [easy|exists (q - 1); lia]]. destruct aligned as [j aligned].
  revert bounded residue aligned. generalize (n mod divisor) (low mod g). clear - right proper. intros r s ? ? ?.
  assert (0 <= j < q) by nia. nia.
Qed.

Lemma loose_remainder_sound {m n : Z} {a b : option range} :
  lies_in m a -> lies_in n b -> lies_in (m mod n) (loose_remainder a b).
Proof.
  destruct b as [[[|low|] high step]|]; try easy. intros first [divisor _]. cbn [loose_remainder].
  assert (loose : lies_in (m mod n) (between 0 (high - 1) 1))
    by (apply interval_sound; pose proof (Z.mod_pos_bound m n); lia).
  destruct a as [[from to gap]|]; [|easy]. destruct andb eqn:small; [|easy]. cbn [least most] in small.
  apply andb_prop in small as [above%Z.leb_le below%Z.ltb_lt]. rewrite Z.mod_small; [easy|]. destruct first. lia.
Qed.

Lemma wrapped_sound (ty : type) {n : Z} {a : option range} : lies_in n a -> lies_in (wrap ty n) (wrapped ty a).
Proof.
  intros inside. unfold wrap, wrapped. destruct (range_of ty) as [[low count]|] eqn:limits; [|easy].
  assert (positive : 0 < count) by (destruct ty; try discriminate; now injection limits as <- <-).
  replace (if andb _ _ then n else _) with ((n + - low) mod count + low);
    [auto using sum_sound, remainder_sound, exactly_sound|].
  destruct andb eqn:small; [|easy]. apply andb_prop in small as [above%Z.leb_le below%Z.ltb_lt].
  rewrite Z.mod_small; lia.
Qed.

Lemma truth_sound {n : Z} {a : option range} : lies_in n a -> agrees (truthy n) (truth a).
Proof.
  destruct a as [[low high step]|]; [|easy]. intros (inside & [i on] & _). cbn [truth]. destruct orb eqn:apart.
  - destruct n; try easy. rewrite (proj2 (divides_iff step low)) in apart by (exists (- i); lia).
    rewrite orb_false_r, orb_true_iff, !Z.ltb_lt in apart. lia.
  - rewrite !orb_false_iff, !Z.ltb_ge in apart. destruct (Z.eqb_spec low high); [|easy]. now replace n with 0 by lia.
Qed.

Lemma at_least_sound (bound : Z) {n : Z} {a : option range} : lies_in n a -> agrees (bound <=? n) (at_least bound a).
Proof.
  destruct a as [[low high step]|]; [|easy]. intros [inside _]. cbn [at_least].
  destruct (Z.leb_spec bound low), (Z.ltb_spec high bound), (Z.leb_spec bound n); easy || lia.
Qed.

Lemma of_truth_sound (b other : bool) (guess : option bool) :
  agrees other guess -> b = other -> lies_in (Z.b2z b) (of_truth guess).
Proof. destruct guess; [intros <- <-; apply exactly_sound|]. intros _ _. apply interval_sound. now destruct b. Qed.

Lemma little_endian_ext (f g : Z -> Z) (count : nat) (from to : Z) :
  (forall i, 0 <= i < Z.of_nat count -> f (from + i) = g (to + i)) ->
  little_endian f from count = little_endian g to count.
Proof.
  revert from to. induction count as [|count IH]; intros from to same; [easy|]. cbn [little_endian].
  rewrite (IH (from + 1) (to + 1)) by (intros i below; rewrite <- !Z.add_assoc; apply same; lia).
  specialize (same 0). rewrite !Z.add_0_r in same. now rewrite same by lia.
Qed.

Lemma estimate_initial_sound (s : sparse_launch) (allocation : Z) (ty : type) {n : Z} {offsets : option range} :
  lies_in n offsets ->
  lies_in (wrap ty (little_endian (contents (launch_of s) allocation) n (Z.to_nat (size_of ty))))
          (estimate_initial (buffer_of s allocation) ty offsets).
Proof.
  destruct offsets as [[low high step]|]; [|easy]. intros (limits & [steps spaced] & _). unfold estimate_initial.
  destruct (_ &&& _) eqn:clear; [|easy]. apply both_true in clear as [_ clear].
  set (every := period (buffer_of s allocation)). assert (positive : 0 < every) by (unfold every, period; lia).
  assert (hull : forall x seed all, In x all -> fold_right Z.min seed all <= x <= fold_right Z.max seed all).
  { clear. induction all as [|y rest IH]; [easy|]. cbn [fold_right]. intros [->|later%IH]; lia. }
  apply interval_sound, hull, in_map_iff. exists (steps mod every). split; [|now apply in_span, Z.mod_pos_bound].
  f_equal. apply little_endian_ext. intros i below. rewrite (unpatched_contents _ _ _ _ _ clear) by lia.
  unfold pattern_byte. fold every. do 2 f_equal. rewrite <- (Z_mod_plus_full _ (steps / every * step)). f_equal.
  rewrite Z.mod_eq by lia. replace n with (steps * step + low) by lia. ring.
Qed.

Lemma inexact_sound (s : sparse_launch) (op : operator) {x y z : Z} {a b c : option range} :
  lies_in x a -> lies_in y b -> lies_in z c ->
  lies_in (compute (contents (launch_of s)) op x y z) (estimate_inexact s op a b c).
Proof.
  intros first second third. pose proof (truth_sound first) as p. pose proof (truth_sound second) as q.
  destruct op; try exact I; cbn [compute estimate_inexact]; auto using sum_sound, difference_sound.
  - destruct (only a) eqn:left; [rewrite (only_sound first left); now apply scaled_sound|].
    destruct (only b) eqn:right; [|easy]. rewrite (only_sound second right), Z.mul_comm. now apply scaled_sound.
  - destruct (only b) as [[|d|]|] eqn:right; try easy. rewrite (only_sound second right).
    destruct a as [[low high step]|]; [|easy]. destruct first as [inside _].
    apply interval_sound. split; now apply Z.div_le_mono.
  - destruct (only b) as [[|d|]|] eqn:right; try now apply loose_remainder_sound.
    rewrite (only_sound second right). now apply remainder_sound.
  - apply (of_truth_sound _ _ _ (at_least_sound 1 (difference_sound second first))).
    destruct (Z.ltb_spec x y), (Z.leb_spec 1 (y - x)); easy || lia.
  - apply (of_truth_sound _ _ _ (at_least_sound 0 (difference_sound second first))).
    destruct (Z.leb_spec x y), (Z.leb_spec 0 (y - x)); easy || lia.
  - apply (of_truth_sound _ (negb (truthy (x - y)))); [|destruct (Z.eqb_spec x y), (x - y) eqn:gap; easy || lia].
    pose proof (truth_sound (difference_sound first second)) as apart. destruct (truth (difference a b)); [|easy].
    now rewrite apart.
  - eapply of_truth_sound; [|reflexivity]. destruct (truth a); [now rewrite p|easy].
  - eapply of_truth_sound; [|reflexivity].
    destruct (truth a) as [[]|], (truth b) as [[]|]; try exact I; now rewrite ?p, ?q, ?andb_false_r.
  - eapply of_truth_sound; [|reflexivity].
    destruct (truth a) as [[]|], (truth b) as [[]|]; try exact I; now rewrite ?p, ?q, ?orb_true_r.
  - destruct (truth a) as [[]|]; [now rewrite p..|easy].
  - now apply estimate_initial_sound.
Qed.

Lemma estimate_apply_sound (s : sparse_launch) (op : operator) {x y z : Z} {a b c : option range} :
  lies_in x a -> lies_in y b -> lies_in z c ->
  lies_in (compute (contents (launch_of s)) op x y z) (estimate_apply s (launch_of s) op a b c).
Proof.
  intros first second third. pose proof (inexact_sound s op first second third) as inexact. unfold estimate_apply.
  destruct (only a) eqn:only_a; [|easy]. destruct (only b) eqn:only_b; [|easy]. destruct (only c) eqn:only_c; [|easy].
  rewrite (only_sound first only_a), (only_sound second only_b), (only_sound third only_c). apply exactly_sound.
Qed.

Theorem estimate_sound (s : sparse_launch) (env : valuation) (vars : positive -> option range) (t : term) :
  (forall x, lies_in (env x) (vars x)) -> lies_in (eval (launch_of s) env t) (estimate s (launch_of s) vars t).
Proof. intros known. induction t; cbn [eval estimate]; auto using exactly_sound, estimate_apply_sound. Qed.
